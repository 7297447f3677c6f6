#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

enum class Timing { WithinMarks, AtMarks, Both };

struct PhaseShare {
    std::string label;
    /// Of the growth, and of the time.
    double growth = 0;
    double time = 0;
};

/// The job's own measures of time: steps, marks and phases.
class Pace {
public:
    explicit Pace(const store::CaptureReader& capture);

    /// Nothing if there are too few, or if they arrived late.
    std::optional<double> steps_in(TimeRange range) const;

    /// What the commonest marks have in common, such as "epoch". Empty without at least two that are alike.
    const std::string& mark_name() const { return mark_name_; }
    std::optional<double> marks_in(TimeRange range) const;

    /// Where between those marks the floor of the curve rises. Nothing if it is too coarse to tell.
    std::optional<Timing> timing_of(Points curve) const;
    /// The phase that holds most of the rise, if that is clearly more than its share of the time.
    std::optional<PhaseShare> phase_of(Points curve) const;

private:
    /// From the last step before a mark to the first after it, or else a stretch on either side.
    TimeRange border_around(Time mark, Time period) const;

    const store::CaptureReader& capture_;
    std::vector<Mark> all_marks_;
    std::string mark_name_;
    std::vector<Time> marks_;
};

}  // namespace memtide::analysis
