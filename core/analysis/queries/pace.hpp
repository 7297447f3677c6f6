#pragma once

#include "analysis/queries/outline.hpp"

namespace memtide::analysis {

enum class Timing { WithinMarks, AtMarks, Both };

struct PhaseShare {
    std::string label;
    /// Of the growth, and of the time. Both are 0 where the phase is known from the stacks.
    double growth = 0;
    double time = 0;
};

/// The job's own measures of time: steps, marks and phases.
class Pace {
public:
    explicit Pace(const store::CaptureReader& capture);

    const Loops& loops() const { return loops_; }
    const Phases& phases() const { return phases_; }
    const Epochs& epochs() const { return epochs_; }

    /// Those that the user gave. Nothing if there are too few, or if they arrived late.
    std::optional<double> steps_in(TimeRange range) const;
    /// Where the user gave no steps, the loop that was found to run through most of the range.
    const Loop* loop_through(TimeRange range) const;
    /// Nothing unless the loop made at least two passes in the range, and some in both of its halves.
    std::optional<double> passes_in(const Loop& loop, TimeRange range) const;
    bool has_given_steps() const { return has_given_steps_; }

    /// What the commonest marks have in common, or else the passes of an outer loop, such as "epoch".
    const std::string& mark_name() const { return epochs_.name; }
    std::optional<double> marks_in(TimeRange range) const;

    /// Where between those marks the floor of the curve rises. Nothing if it is too coarse to tell.
    std::optional<Timing> timing_of(Points curve) const;
    /// The phase that holds most of the rise, if that is clearly more than its share of the time.
    std::optional<PhaseShare> phase_of(Points curve) const;

private:
    /// From the last step before a mark to the first after it, or else a stretch on either side.
    TimeRange border_around(Time mark, Time period) const;

    const store::CaptureReader& capture_;
    Loops loops_;
    Phases phases_;
    Epochs epochs_;
    bool has_given_steps_ = false;
    /// Where the epochs begin.
    std::vector<Time> marks_;
};

}  // namespace memtide::analysis
