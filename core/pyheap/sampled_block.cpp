#include "pyheap/sampled_block.hpp"

#include <algorithm>

namespace memtide::pyheap {

const SampledBlock* block_at(SampledBlocks blocks, Address address) {
    const auto after =
        std::ranges::upper_bound(blocks, address, {}, [](const SampledBlock& each) { return each.range.start; });
    // A block's size includes the header of the next.
    return after != blocks.begin() && address + 8 < std::prev(after)->range.end ? &*std::prev(after) : nullptr;
}

}  // namespace memtide::pyheap
