#pragma once

#include "record/census/garbage.hpp"
#include "record/census/interpreter.hpp"

// What CPython's cycle collector keeps about itself. The interpreter's generations must have been found.

namespace memtide::record {

bool is_collector_off(Objects& objects, const Interpreter& interpreter);

/// A few thousand from each generation, the newest first.
std::vector<Suspect> newest_of_generations(HeapReader& heap, const Interpreter& interpreter);

}  // namespace memtide::record
