#pragma once

#include <array>

#include "system/proc/address_space.hpp"

namespace memtide::pyheap {

using Address = std::uint64_t;
using system::AddressRange;
using Page = std::array<char, system::page_size>;

/// Which pages count.
enum class PageFilter {
    Resident,
    /// Without those that it still shares since a fork, which count in its parent.
    Private,
    /// Only those of mapped files and of shared memory.
    OfFiles,
};

/// An address space that objects are decoded from: a running process, or pages that were saved from one.
class Memory {
public:
    virtual ~Memory() = default;

    /// In order of address.
    virtual std::vector<system::Mapping> mappings() const = 0;
    virtual bool read(Address start, Page& page) const = 0;
    /// Those that overlap the range and are in memory or in swap.
    virtual std::vector<Address> resident_pages(AddressRange range) const = 0;
    /// How many bytes of the range are in memory or in swap. No page is brought in to find out.
    virtual std::uint64_t resident_in(AddressRange range, PageFilter filter) const = 0;
};

}  // namespace memtide::pyheap
