#pragma once

#include <map>

#include "pyheap/memory.hpp"

namespace memtide::pyheap {

/// Gives each byte to the first who claims it.
class RangeSet {
public:
    struct Claim {
        /// The parts that nobody had.
        std::vector<AddressRange> fresh;
        /// Who had some of the rest.
        std::optional<std::int32_t> earlier_owner;
    };

    Claim claim(AddressRange range, std::int32_t owner = 0);
    std::optional<std::int32_t> owner_of(Address address) const;

private:
    /// The start and the owner, by the end.
    std::map<Address, std::pair<Address, std::int32_t>> ranges_;
};

}  // namespace memtide::pyheap
