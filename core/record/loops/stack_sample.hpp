#pragma once

#include "model/activity.hpp"
#include "model/loop.hpp"
#include "pyheap/iterators.hpp"

namespace memtide::record {

/// A loop that was running.
struct LoopReading {
    LoopPlace place;
    std::optional<pyheap::Position> position;
    /// An iterator is made anew for each run of its loop. A variable may count on through many.
    bool is_of_iterator = false;
};

/// One look at the main thread of a process.
struct StackSample {
    /// Both are outermost first.
    std::vector<LoopReading> loops;
    std::vector<Phase> phases;
    ProcessRole role = ProcessRole::Unknown;
};

}  // namespace memtide::record
