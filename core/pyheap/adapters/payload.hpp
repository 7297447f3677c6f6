#pragma once

#include "pyheap/objects.hpp"

namespace memtide::pyheap {

/// What an array or a tensor keeps outside Python's heap.
struct Payload {
    /// No buffer is larger, so a length beyond it comes from a torn read.
    static constexpr std::uint64_t largest_buffer = std::uint64_t{1} << 44U;
    /// A view is small if its base is this many times larger, and large enough to matter.
    static constexpr std::uint64_t view_ratio = 8;
    static constexpr std::uint64_t smallest_base = 8 * kib;

    /// The whole buffer, of which a view may show only a part. Empty for an array whose base is an array.
    AddressRange buffer;
    /// How many tensors share the buffer.
    std::uint32_t users = 1;
    std::uint64_t elements = 0;
    /// The buffer is on a GPU, so its address says nothing about the process's own memory.
    bool on_device = false;
    /// Something that is far larger than what the view shows: its base array, or its buffer.
    Address larger_base = 0;
    bool in_shared_memory = false;
    /// The buffer is an array of pointers to objects.
    bool has_objects = false;
    /// A tensor's grad_fn.
    Address graph = 0;
    /// The implementation of a tensor's grad.
    Address gradient = 0;
};

/// Empty for anything but an array or a tensor.
Payload payload_of(Objects& objects, Address object, const Type& type);

}  // namespace memtide::pyheap
