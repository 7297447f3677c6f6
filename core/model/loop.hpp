#pragma once

#include <optional>
#include <string>

#include "model/units.hpp"

// The loops and phases that were found by looking at a job's Python frames from outside.

namespace memtide {

/// Where a loop is written.
struct LoopPlace {
    std::string function;
    std::string file;
    int first_line = 0;
    /// 0 for a framework's loop that stands for its whole function.
    int last_line = 0;
    /// What one pass is called, such as "step", "epoch" or "trial". Empty if the code gives no hint.
    std::string unit;

    bool operator==(const LoopPlace&) const = default;
};

struct Loop : LoopPlace {
    ImageId image;
    /// From 1 within its image.
    int number = 0;
    /// The loop that it ran inside, or 0.
    int parent = 0;
    /// It could be followed closely enough for its counts to be right.
    bool is_counted = false;
    /// When it was first and last seen, and for how much of that time it ran.
    Time started{};
    Time ended{};
    std::int64_t running_ms = 0;
};

/// How many passes a loop had begun, through all its runs.
struct LoopCount {
    ImageId image;
    int loop = 0;
    Time time{};
    std::int64_t count = 0;
    /// The job's own number for the latest pass.
    std::int64_t number = 0;
};

/// A phase lies within one of the depth before, if that lasted too.
struct FoundPhase {
    ImageId image;
    Time from{};
    int depth = 0;
    Time to{};
    std::string name;
};

}  // namespace memtide
