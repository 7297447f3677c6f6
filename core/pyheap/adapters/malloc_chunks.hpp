#pragma once

#include "pyheap/heap_reader.hpp"

namespace memtide::pyheap {

/// The block that glibc's malloc has handed out at that address, if its header and those after it agree that it has.
std::optional<AddressRange> malloc_chunk_at(HeapReader& heap, Address address);

}  // namespace memtide::pyheap
