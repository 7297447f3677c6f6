#pragma once

#include <array>
#include <optional>
#include <string>

#include "model/units.hpp"

namespace memtide {

/// How far the job had got. Steps that follow each other closely share one entry.
struct Step {
    Time time{};
    /// Since the start, through every restart of the job's own numbering.
    std::int64_t count = 0;
    /// The job's own number for the latest step.
    std::optional<std::int64_t> number;
    /// It was held back in an output buffer, so it happened some time before `time`.
    bool late = false;
};

/// The numbers are stored in captures, but for the last: a full collection is a mark only on the timeline.
enum class MarkKind {
    Moment = 0,
    PhaseStart = 1,
    PhaseEnd = 2,
    Snapshot = 3,
    // Events that were read from an imported file.
    LargeAllocation = 4,
    OutOfMemory = 5,
    Restart = 6,
    Collection
};

constexpr std::string_view name_of(MarkKind kind) {
    return std::array{"mark",          "phase_start", "phase_end", "snapshot", "large_allocation",
                      "out_of_memory", "restart",     "collection"}
        .at(static_cast<std::size_t>(kind));
}

struct Mark {
    Time time{};
    MarkKind kind = MarkKind::Moment;
    std::string label;
    /// As for a step.
    bool late = false;
};

/// A line of the job's output. A gap in the numbers stands for lines that were not kept.
struct PrintedLine {
    std::int64_t number = 0;
    Time time{};
    std::string text;
};

}  // namespace memtide
