#pragma once

#include "pyheap/adapters/payload.hpp"

namespace memtide::pyheap {

/// NumPy's arrays have a fixed layout.
Payload payload_of_array(Objects& objects, Address array);

}  // namespace memtide::pyheap
