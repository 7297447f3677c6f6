#pragma once

#include "probe/unwind/module.hpp"

namespace memtide::probe {

/// If it is a part of a PyTorch that was built for GPUs, hooks that one's allocator. The module must stay loaded
/// meanwhile, as one on the caller's stack does.
void consider_for_torch(const Module& module);

}  // namespace memtide::probe
