#pragma once

#include <functional>

#include "pyheap/objects.hpp"
#include "pyheap/sampled_block.hpp"

namespace memtide::pyheap {

struct NativeVisitor {
    /// Whether the address lies in something that has been kept before.
    std::function<bool(Address)> is_kept;
    std::function<void(AddressRange)> keep;
    /// For a Python object that native memory points to.
    std::function<void(Address)> refer_to;
};

/// Whether it is an extension's object for which there is no other way to learn what it keeps.
bool may_keep_native_memory(const Type& type);

/// Follows the object's words that point to live blocks, and theirs in turn, as a leak checker does. Each block takes
/// one from `budget`. False if it had to stop before the end.
bool follow_native_pointers(Objects& objects, SampledBlocks blocks, Address object, const Type& type,
                            std::int64_t& budget, const NativeVisitor& visitor);

}  // namespace memtide::pyheap
