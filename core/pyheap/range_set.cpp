#include "pyheap/range_set.hpp"

namespace memtide::pyheap {

RangeSet::Claim RangeSet::claim(AddressRange range, std::int32_t owner) {
    Claim claim;
    Address next = range.start;
    for (auto other = ranges_.upper_bound(next); other != ranges_.end() && other->second.first < range.end; ++other) {
        if (other->second.first > next) {
            claim.fresh.push_back({next, other->second.first});
        }
        claim.earlier_owner = claim.earlier_owner.value_or(other->second.second);
        next = other->first;
    }
    if (next < range.end) {
        claim.fresh.push_back({next, range.end});
    }
    for (const AddressRange& part : claim.fresh) {
        ranges_[part.end] = {part.start, owner};
    }
    return claim;
}

std::optional<std::int32_t> RangeSet::owner_of(Address address) const {
    const auto found = ranges_.upper_bound(address);
    return found != ranges_.end() && found->second.first <= address ? std::optional(found->second.second)
                                                                    : std::nullopt;
}

}  // namespace memtide::pyheap
