#pragma once

#include "pyheap/objects.hpp"

namespace memtide::pyheap {

bool is_of_polars(const Type& type);

/// The buffers of a Polars frame or series. Its allocator has no headers and its structs no fixed layout, so they are
/// followed by the sizes in Rust's virtual tables. Each struct takes one from `budget`.
std::vector<AddressRange> polars_buffers_of(HeapReader& heap, Address object, const Type& type, std::int64_t& budget);

}  // namespace memtide::pyheap
