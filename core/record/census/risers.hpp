#pragma once

#include "record/census/watchlist.hpp"

namespace memtide::record {

/// What a container's first and last items suggest.
struct Glance {
    /// The same for those whose paths and items are alike, such as the lists in a dict of lists. 0 if it is empty.
    std::uint64_t family = 0;
    /// A rough guess, for choosing which to follow.
    double item_bytes = 1;
};
Glance glance_at(Objects& objects, const ObjectMap::Candidate& candidate);

/// Those of one family that have grown.
struct RiserGroup {
    Glance glance;
    std::vector<Watchlist::Riser> members;
    double bytes = 0;
};
/// The heaviest first.
std::vector<RiserGroup> group_risers(Objects& objects, std::span<const Watchlist::Riser> risers);

}  // namespace memtide::record
