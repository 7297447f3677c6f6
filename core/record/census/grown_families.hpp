#pragma once

#include "record/census/watchlist.hpp"

namespace memtide::record {

/// What a container's first and last items suggest.
struct ItemEstimate {
    /// The same for those whose paths and items are alike, such as the lists in a dict of lists. 0 if it is empty.
    std::uint64_t family = 0;
    /// A rough guess, for choosing which to follow.
    double item_bytes = 1;
};
ItemEstimate estimate_items(pyheap::Objects& objects, const pyheap::ObjectMap::Candidate& candidate);

/// Those of one family that have grown.
struct GrownFamily {
    ItemEstimate estimate;
    std::vector<Watchlist::GrownContainer> members;
    double bytes = 0;
};
/// The heaviest first.
std::vector<GrownFamily> group_by_family(pyheap::Objects& objects, std::span<const Watchlist::GrownContainer> grown);

}  // namespace memtide::record
