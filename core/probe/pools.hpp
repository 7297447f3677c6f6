#pragma once

#include <cstddef>

// An allocator's own mappings are counted as the blocks inside them, but the ledger has to know where they lie.
// The allocator may be holding its lock, so no stack is taken.

namespace memtide::probe {

/// For a private, anonymous mapping that `caller` has just made. False if it is an ordinary one, or if it is too
/// early to tell.
bool report_if_pool(const void* address, std::size_t length, const void* caller);

/// Reports the pools that a replacement allocator mapped before the probe had started.
void report_early_pools();

}  // namespace memtide::probe
