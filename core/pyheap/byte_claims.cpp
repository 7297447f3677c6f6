#include "pyheap/byte_claims.hpp"

namespace memtide::pyheap {

void ByteClaims::meet_again(Index node, Index variable) {
    Node& known = tree_[node];
    ++known.found;
    known.sharer = known.sharer == RetainedTree::none && variable != known.variable ? variable : known.sharer;
}

double ByteClaims::size_of_small(AddressRange range) {
    if (plan_.on_gpus) {
        return 0;
    }
    if (plan_.pages == PageFilter::Private) {
        const Address page = range.start / system::page_size * system::page_size;
        const auto [entry, added] = private_pages_.try_emplace(page);
        entry->second = added ? objects_.heap.memory().resident_in({page, page + 1}, plan_.pages) > 0 : entry->second;
        if (!entry->second) {
            return 0;
        }
    }
    const std::uint64_t aligned = (range.length() + 15) / 16 * 16;
    return static_cast<double>(aligned);
}

void ByteClaims::add_storage(Index node, AddressRange range) {
    if (plan_.on_gpus) {
        return;
    }
    if (range.length() >= smallest_buffer) {
        return claim(node, range);
    }
    tree_[node].own += size_of_small(range);
    note_block(node, range.start);
}

void ByteClaims::note_block(Index node, Address address) {
    const SampledBlock* block = block_at(blocks_, address);
    // A pool that cannot be seen into is one mapping, of which this is only a part.
    if (block != nullptr && (block->domain != Domain::Mapping || address - block->range.start < system::page_size) &&
        reached_.insert(block).second) {
        tree_.reached_blocks.emplace_back(node, block);
    }
}

void ByteClaims::claim(Index node, AddressRange range) {
    const RangeSet::Claim claim = buffers_.claim(range, node);
    if (const auto earlier = claim.earlier_owner; earlier && *earlier != node) {
        meet_again(*earlier, tree_[node].variable);
        tree_[*earlier].role = tree_[*earlier].role ? tree_[*earlier].role : tree_[node].role;
    }
    for (const AddressRange& part : claim.fresh) {
        note_block(node, part.start);
        // A device's memory must never be read.
        if (plan_.on_gpus) {
            tree_[node].own += static_cast<double>(part.length());
            continue;
        }
        if (part.length() < smallest_buffer) {
            tree_[node].own += size_of_small(part);
            continue;
        }
        const std::uint64_t resident = objects_.heap.memory().resident_in(part, plan_.pages);
        tree_[node].own += static_cast<double>(resident);
        // A buffer lies in one mapping, so its start tells for all of it.
        const AddressRange start{part.start, std::min<Address>(part.end, part.start + 4 * mib)};
        if (resident >= mib && objects_.heap.memory().resident_in(start, PageFilter::OfFiles) > 0) {
            tree_[node].traits |= IsInSharedPages;
        }
        if (part.length() >= 4 * mib && resident == part.length()) {
            tree_.large_buffers.push_back({node, part});
        }
    }
}

}  // namespace memtide::pyheap
