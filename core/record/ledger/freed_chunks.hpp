#pragma once

#include "record/ledger/probe_view.hpp"

namespace memtide::record {

/// The sampled blocks that lie beneath younger ones, or that glibc's own headers show to be free. Code frees past the
/// hooks if it took the address of free before an injection, or was loaded with RTLD_DEEPBIND.
std::vector<LiveBlock> find_freed_chunks(const system::AddressSpace& space, const system::PageSet& resident,
                                         const ProbeView& probe);

}  // namespace memtide::record
