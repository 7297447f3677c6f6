#pragma once

#include "analysis/queries/loops.hpp"

// A job's phases, epochs and steps. For each of the three, what the user gave comes before what was found.

namespace memtide::analysis {

struct Period {
    std::string name;
    TimeRange range;
};

struct Phases {
    /// In order of their starts. Those that were found never overlap.
    std::vector<Period> periods;
    bool were_given = false;

    /// The innermost at that moment, or nothing.
    std::string at(Time time) const;
};

struct Epochs {
    /// What they have in common, such as "epoch". Empty if there are none.
    std::string name;
    /// Passes that were too quick to be told apart are one period, with the number of the first.
    std::vector<Period> periods;
    /// Nothing if they are the user's marks.
    std::optional<Loop> loop;
};

Phases phases_in(const store::CaptureReader& capture, std::span<const Mark> marks, const Loops& loops);
Epochs epochs_in(const store::CaptureReader& capture, std::span<const Mark> marks, const Loops& loops);
/// Those of the loop that paces the whole job.
std::vector<Step> found_steps(const store::CaptureReader& capture, const Loops& loops);
/// The user's, or else those.
std::vector<Step> steps_of(const store::CaptureReader& capture);
/// When the imports that a job begins with were over, if they were seen.
std::optional<Time> end_of_first_imports(const Scope& scope);

/// A time, or a name: a mark, a phase, "validation:2", "epoch 3" or "step 500". A phase that recurs stands from its
/// first start to its last end. Throws Error if the capture has nothing of that name.
TimeRange range_named(const store::CaptureReader& capture, const std::string& text);

}  // namespace memtide::analysis
