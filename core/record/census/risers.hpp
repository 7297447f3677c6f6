#pragma once

#include "record/census/watchlist.hpp"

namespace memtide::record {

/// One that has grown, or many whose paths and items are alike, such as the lists in a dict of lists.
struct RiserGroup {
    /// The same at each look.
    std::uint64_t key = 0;
    /// Its key if it were one of many.
    std::uint64_t family = 0;
    std::vector<Watchlist::Riser> members;
    /// A rough guess at what an item keeps, for choosing which to follow.
    double item_bytes = 0;
    double bytes = 0;
};

/// The heaviest first.
std::vector<RiserGroup> group_risers(Objects& objects, std::span<const Watchlist::Riser> risers);

}  // namespace memtide::record
