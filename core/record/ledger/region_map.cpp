#include "record/ledger/region_map.hpp"

namespace memtide::record {

RegionMap::Entries::const_iterator RegionMap::first_ending_after(std::uint64_t address) const {
    const auto next = entries_.upper_bound(address);
    return next != entries_.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

void RegionMap::erase(AddressRange range) {
    if (range.start >= range.end) {
        return;
    }
    for (auto next = first_ending_after(range.start); next != entries_.end() && next->first < range.end;) {
        const auto [start, entry] = *next;
        next = entries_.erase(next);
        if (start < range.start) {
            entries_.emplace(start, Entry{range.start, entry.region});
        }
        if (entry.end > range.end) {
            entries_.emplace(range.end, entry);
        }
    }
}

void RegionMap::assign(AddressRange range, Region region) {
    if (range.start >= range.end) {
        return;
    }
    erase(range);
    if (const auto next = entries_.find(range.end); next != entries_.end() && next->second.region == region) {
        range.end = next->second.end;
        entries_.erase(next);
    }
    if (range.start > 0 && at(range.start - 1) == region) {
        range.start = first_ending_after(range.start - 1)->first;
    }
    entries_[range.start] = {range.end, region};
}

void RegionMap::claim(AddressRange range, Region region) {
    for (const AddressRange& gap : gaps_in(range)) {
        assign(gap, region);
    }
}

std::optional<Region> RegionMap::at(std::uint64_t address) const {
    const auto entry = first_ending_after(address);
    return entry != entries_.end() && entry->first <= address ? std::optional(entry->second.region) : std::nullopt;
}

std::vector<AddressRange> RegionMap::gaps_in(AddressRange range) const {
    std::vector<AddressRange> gaps;
    for (auto next = first_ending_after(range.start); next != entries_.end() && next->first < range.end; ++next) {
        if (next->first > range.start) {
            gaps.push_back({range.start, next->first});
        }
        range.start = next->second.end;
    }
    if (range.start < range.end) {
        gaps.push_back(range);
    }
    return gaps;
}

}  // namespace memtide::record
