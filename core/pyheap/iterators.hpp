#pragma once

#include "pyheap/references.hpp"

namespace memtide::pyheap {

/// How far an iterator has got.
struct Position {
    /// Rises by one with each item. It is 1 at the first, unless the job numbers its items from elsewhere.
    std::int64_t taken = 0;
    std::optional<std::int64_t> left;
};

/// Of a built-in iterator or a DataLoader's. Nothing for any other, such as a generator.
std::optional<Position> position_of(Objects& objects, Address iterator);
/// The same for the iterator of a `for`, which keeps it at `slot` on its frame's stack of values.
std::optional<Position> position_at(Objects& objects, Address slot);

}  // namespace memtide::pyheap
