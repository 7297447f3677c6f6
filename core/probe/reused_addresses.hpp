#pragma once

namespace memtide::probe {

/// Code that was running before an injection may hold the address of the real free, in a register or a table of its
/// own. From this call on, a sampled block whose address the allocator hands out again counts as freed.
void watch_for_reused_addresses();

}  // namespace memtide::probe
