#pragma once

#include "probe/python/interpreter.hpp"

namespace memtide::probe {

/// Call before there are threads. The first arena is asked for after pre-initialisation, which would wipe the object
/// hooks, and before tracemalloc can start, which would take them along when it stops; so that is when they go in.
void hook_python_arenas(const Interpreter& python);

/// Call under the GIL. Puts the hooks in for an interpreter that was loaded later, has no arenas or was running before
/// the probe came, and puts them back if they have been removed.
void hook_python_objects(const Interpreter& python);

}  // namespace memtide::probe
