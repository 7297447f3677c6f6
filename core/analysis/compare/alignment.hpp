#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// Lays a run's time on an axis that another run shares. On an axis of steps, one step is one second.
class Alignment {
public:
    /// `origin` comes to lie at 0.
    static Alignment shifted(Time duration, Time origin = {});
    /// Nothing if there are too few, or if they arrived late.
    static std::optional<Alignment> by_steps(std::span<const Step> steps);

    /// Both stop at the ends of what is aligned.
    Time to_axis(Time time) const { return interpolate(time, &Knot::time, &Knot::axis); }
    Time to_time(Time axis) const { return interpolate(axis, &Knot::axis, &Knot::time); }
    TimeRange extent() const { return {knots_.front().axis, knots_.back().axis}; }
    bool covers(Time time) const { return time >= knots_.front().time && time <= knots_.back().time; }

    /// Without the points that it does not cover.
    Series to_axis(const Series& series) const;

private:
    struct Knot {
        Time time{};
        Time axis{};
    };

    Time interpolate(Time value, Time Knot::* from, Time Knot::* to) const;

    /// At least one, rising in both.
    std::vector<Knot> knots_;
};

struct SharedMark {
    std::string label;
    Time before{};
    Time after{};
};

/// The first occurrence of each label that both runs have, in the order of the earlier run.
std::vector<SharedMark> shared_marks(std::span<const Mark> before, std::span<const Mark> after);

}  // namespace memtide::analysis
