#include "record/ledger/listings.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace memtide::record {
namespace {

std::vector<ListingEntry> largest(std::vector<ListingEntry> entries) {
    constexpr std::size_t most_entries = 8;
    std::ranges::stable_sort(entries, std::greater{}, &ListingEntry::amount);
    entries.resize(std::min(entries.size(), most_entries));
    return entries;
}

}  // namespace

bool ListingPace::is_due(std::int64_t total, std::int64_t step, Time now) {
    if (std::abs(total - listed_) < std::max(step, listed_ / 16) || now - time_ < now / 50) {
        return false;
    }
    listed_ = total;
    time_ = now;
    return true;
}

std::vector<ListingEntry> list_mappings(std::span<const system::Mapping> mappings, const RegionMap& regions,
                                        const system::PageSet& pages, const ProbeView* probe) {
    RegionMap others;
    regions.for_each([&](AddressRange range, Region region) {
        if (region != Region::Mapping) {
            others.assign(range, region);
        }
    });
    for (const LiveBlock& block : probe != nullptr ? std::span(probe->blocks) : std::span<const LiveBlock>{}) {
        if (block.domain == Domain::Mapping) {
            others.assign(block.range, Region::Mapping);
        }
    }
    std::vector<ListingEntry> entries;
    for (const system::Mapping& mapping : mappings) {
        for (const AddressRange& gap : others.gaps_in(mapping.range)) {
            if (const Bytes size = pages.size_in(gap); size > Bytes{}) {
                entries.push_back({mapping.path, size.count, gap.start, gap.end});
            }
        }
    }
    return largest(std::move(entries));
}

std::vector<ListingEntry> list_similar(std::span<const std::string> names) {
    std::map<std::string, std::int64_t> counts;
    for (const std::string& name : names) {
        ++counts[without_numbers(name)];
    }
    std::vector<ListingEntry> entries;
    for (const auto& [name, count] : counts) {
        entries.push_back({name, count});
    }
    return largest(std::move(entries));
}

std::vector<ListingEntry> list_descriptors(std::vector<std::string> targets) {
    std::map<std::string, int> similar;
    for (const std::string& target : targets) {
        ++similar[without_numbers(target)];
    }
    for (std::string& target : targets) {
        if (target.starts_with('/') && similar[without_numbers(target)] == 1) {
            target = target.substr(0, target.rfind('/')) + "/*";
        }
    }
    return list_similar(targets);
}

}  // namespace memtide::record
