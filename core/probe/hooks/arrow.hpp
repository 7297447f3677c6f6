#pragma once

#include "probe/unwind/module.hpp"

namespace memtide::probe {

/// If the module is Apache Arrow's library, hooks its memory pools. It runs none of Arrow's code, so it may be called
/// from inside any allocation. The module's own code must be on the stack, which shows that it has been relocated.
void consider_for_arrow(const Module& module);

}  // namespace memtide::probe
