#pragma once

#include "pyheap/garbage.hpp"
#include "pyheap/interpreter.hpp"

// What CPython's cycle collector keeps about itself. The interpreter's generations must have been found.

namespace memtide::pyheap {

bool is_collector_off(Objects& objects, const Interpreter& interpreter);

/// A few thousand from each generation, the newest first.
std::vector<GarbageCandidate> newest_of_generations(HeapReader& heap, const Interpreter& interpreter);

}  // namespace memtide::pyheap
