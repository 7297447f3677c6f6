#pragma once

#include "model/stack.hpp"
#include "pyheap/memory.hpp"

namespace memtide::pyheap {

/// A live block whose stack is known. To reach it from a variable proves that the variable keeps that stack's memory.
struct SampledBlock {
    AddressRange range;
    /// How many blocks it stands for.
    float weight = 1;
    Domain domain = Domain::Heap;
    StackId stack;
    Time born{};

    double bytes() const { return static_cast<double>(range.length()) * weight; }
};

/// In order of address.
using SampledBlocks = std::span<const SampledBlock>;

/// Null if the address lies in none.
const SampledBlock* block_at(SampledBlocks blocks, Address address);

}  // namespace memtide::pyheap
