#pragma once

#include <map>
#include <vector>

#include "system/proc/page_set.hpp"

namespace memtide::record {

using system::AddressRange;

/// Whose a stretch of private memory is.
enum class Region {
    /// glibc's main heap, or the pools of a replacement for it.
    Heap,
    ThreadArena,
    PythonArena,
    /// The pools of Arrow, or of a heap that the job has registered.
    InnerHeap,
    /// A mapping that malloc made for one block, and so is live for as long as it exists.
    Chunk,
    Mapping,
    Stack,
    Static,
    Profiler,
};
constexpr std::size_t region_count = static_cast<std::size_t>(Region::Profiler) + 1;

/// Ranges that do not overlap.
class RegionMap {
public:
    /// Replaces whatever was there.
    void assign(AddressRange range, Region region);
    /// Takes only what nobody has yet.
    void claim(AddressRange range, Region region);
    void erase(AddressRange range);

    std::optional<Region> at(std::uint64_t address) const;
    /// The parts of the range that nobody has.
    std::vector<AddressRange> gaps_in(AddressRange range) const;

    /// Calls `visit` with each range and its region, in order.
    template <class Visit>
    void for_each(Visit visit) const {
        for (const auto& [start, entry] : entries_) {
            visit(AddressRange{start, entry.end}, entry.region);
        }
    }

private:
    struct Entry {
        std::uint64_t end;
        Region region;
    };
    using Entries = std::map<std::uint64_t, Entry>;

    Entries::const_iterator first_ending_after(std::uint64_t address) const;

    /// By start. Neighbours of one region are joined, which keeps thousands of arenas to a few entries.
    Entries entries_;
};

}  // namespace memtide::record
