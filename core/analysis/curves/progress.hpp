#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/units.hpp"

namespace memtide::analysis {

/// How many steps the job took in a range, where that is known.
using StepsIn = std::function<std::optional<double>(TimeRange)>;

/// How far the job is through a range, from 0 to 1. It goes by steps where they are known, so that a job which slows
/// down does not seem to level off.
class Progress {
public:
    explicit Progress(TimeRange range, const StepsIn& steps_in = {});

    TimeRange range() const { return range_; }
    /// Both go on in a straight line beyond the ends.
    double at(Time time) const;
    Time time_at(double progress) const;

private:
    TimeRange range_;
    /// At equal distances in time, and strictly rising.
    std::vector<double> knots_{0, 1};
};

}  // namespace memtide::analysis
