#pragma once

#include "analysis/curves/points.hpp"

// The one model of a curve: straight pieces with jumps between them, fitted to its lows. docs/findings.md explains it.

namespace memtide::analysis {

struct FittedPoint {
    Time time{};
    double value = 0;
    /// Of the change from the point before.
    double variance = 0;
};

struct CurveModel {
    /// One for each stretch of the curve, at the time of that stretch's low.
    std::vector<FittedPoint> points;
    /// One standard deviation of a low.
    double noise = 0;
    /// The median change from one low to the next.
    double usual_step = 0;
    /// The lows as they were read, with their outliers.
    Series lows;
};

/// `least` is the smallest change that matters.
CurveModel fit_curve(Points points, double least);

/// Some amount that came at one time, and may have gone at another.
struct Life {
    Time born{};
    std::optional<Time> died;
    double amount = 0;
    double variance = 0;
    /// The reading before it showed a rise too, so the time since then was no pause.
    bool continues = false;
};

/// Reads each rise as a birth, and each fall as the death of what was born last. A single fall of another size than
/// the rise before it is something else being freed, and ends no life.
std::vector<Life> lives_of(const CurveModel& model);

/// The age beyond which little dies, compared with what was born in the range and is still alive at its end.
Time usual_lifetime(std::span<const Life> lives, TimeRange range);

}  // namespace memtide::analysis
