#pragma once

#include "model/ledger.hpp"
#include "record/ledger/probe_view.hpp"

namespace memtide::record {

/// Says when one of a process's totals has moved enough for a new listing to be worth its space.
class ListingPace {
public:
    /// `step` is the least change that matters, and the least total.
    bool is_due(std::int64_t total, std::int64_t step, Time now);

private:
    std::int64_t listed_ = 0;
    Time time_{};
};

/// The largest stretches of memory that belong to no allocator and have no site.
std::vector<ListingEntry> list_mappings(std::span<const system::Mapping> mappings, const RegionMap& regions,
                                        const system::PageSet& pages, const ProbeView* probe);

/// The commonest names, with each number in them replaced by '*'.
std::vector<ListingEntry> list_similar(std::span<const std::string> names);
/// The same for descriptors' targets, where a file that is open once counts towards its folder.
std::vector<ListingEntry> list_descriptors(std::vector<std::string> targets);

}  // namespace memtide::record
