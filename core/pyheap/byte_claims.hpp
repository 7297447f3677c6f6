#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "pyheap/range_set.hpp"
#include "pyheap/retained_tree.hpp"

namespace memtide::pyheap {

/// Gives each byte to the first node of the tree that claims it, and notes who else has reached it.
class ByteClaims {
    using Index = RetainedTree::Index;
    using Node = RetainedTree::Node;

public:
    /// Smaller storage was resident, since its object could be read, and is too common to be kept apart from buffers.
    static constexpr std::uint64_t smallest_buffer = 16 * kib;

    ByteClaims(RetainedTree& tree, Objects& objects, SampledBlocks blocks, const WalkPlan& plan)
        : tree_(tree), objects_(objects), blocks_(blocks), plan_(plan) {}

    void meet_again(Index node, Index variable);
    double size_of_small(AddressRange range);
    void add_storage(Index node, AddressRange range);
    /// Gives the node what nobody has yet of the range.
    void claim(Index node, AddressRange range);
    std::optional<Index> owner_of(Address address) const { return buffers_.owner_of(address); }

private:
    void note_block(Index node, Address address);

    RetainedTree& tree_;
    Objects& objects_;
    SampledBlocks blocks_;
    const WalkPlan& plan_;
    RangeSet buffers_;
    boost::unordered_flat_set<const SampledBlock*> reached_;
    boost::unordered_flat_map<Address, bool> private_pages_;
};

}  // namespace memtide::pyheap
