#pragma once

#include <map>

#include "pyheap/heap_reader.hpp"
#include "pyheap/sampled_block.hpp"

// What a leak checker does, for sampled blocks of malloc and from outside.

namespace memtide::pyheap {

/// A word in the static data of a program or a library.
struct StaticWord {
    std::string module;
    /// As the module's file counts it.
    std::uint64_t address = 0;

    auto operator<=>(const StaticWord&) const = default;
};

/// For each word of static data that leads to some of the `wanted` blocks, those blocks. A block belongs to the word
/// that is fewest pointers away. `all` has every sampled block, since they give extents that headers cannot.
std::map<StaticWord, std::vector<SampledBlock>> blocks_kept_by_globals(HeapReader& heap, SampledBlocks all,
                                                                       SampledBlocks wanted);

/// Those of the `wanted` blocks that no word of private memory points into, or only words of blocks that are lost
/// themselves. Nothing if there is more than `most_bytes` to read.
std::optional<std::vector<SampledBlock>> lost_blocks_among(HeapReader& heap, SampledBlocks wanted,
                                                           std::uint64_t most_bytes);

}  // namespace memtide::pyheap
