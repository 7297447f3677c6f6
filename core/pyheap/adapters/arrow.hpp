#pragma once

#include "pyheap/objects.hpp"

namespace memtide::pyheap {

/// The data of the arrow::Buffer that a block holds, if it does. That lies in a pool, or in a mapped file, where no
/// header gives its length.
std::optional<AddressRange> arrow_data_of(Objects& objects, Address block);

}  // namespace memtide::pyheap
