#include "record/ledger/freed_chunks.hpp"

#include <algorithm>
#include <map>

namespace memtide::record {
namespace {

bool is_freed_chunk(const system::AddressSpace& space, const system::PageSet& resident, AddressRange block) {
    constexpr std::uint64_t previous_in_use = 1;
    constexpr std::uint64_t is_mapped = 2;
    constexpr std::uint64_t all_flags = 7;
    constexpr std::uint64_t size_field = 8;
    const auto read_size_before = [&](std::uint64_t address) {
        const std::uint64_t field = address - size_field;
        return resident.contains(field / system::page_size * system::page_size) ? space.read<std::uint64_t>(field)
                                                                                : std::nullopt;
    };
    const auto header = read_size_before(block.start);
    if (!header) {
        return false;
    }
    const std::uint64_t size = *header & ~all_flags;
    if ((*header & is_mapped) != 0) {
        // A mapped chunk cannot use the first word of the next.
        return size - size_field != block.length() && size != block.length();
    }
    return size != block.length() || (read_size_before(block.end).value_or(previous_in_use) & previous_in_use) == 0;
}

}  // namespace

std::vector<LiveBlock> find_freed_chunks(const system::AddressSpace& space, const system::PageSet& resident,
                                         const ProbeView& probe) {
    constexpr std::size_t most_checked = 10'000;
    std::vector<LiveBlock> blocks;
    std::ranges::copy_if(probe.blocks, std::back_inserter(blocks),
                         [](const LiveBlock& block) { return block.domain == Domain::Heap && block.heap == 0; });
    std::ranges::sort(blocks, std::greater{}, &LiveBlock::serial);
    std::vector<LiveBlock> freed;
    std::map<std::uint64_t, std::uint64_t> starts_by_end;
    std::size_t checked = 0;
    for (const LiveBlock& block : blocks) {
        const auto younger = starts_by_end.upper_bound(block.range.start);
        if (younger != starts_by_end.end() && younger->second < block.range.end) {
            freed.push_back(block);
            continue;
        }
        starts_by_end[block.range.end] = block.range.start;
        if (probe.sees_malloc && probe.has_glibc_malloc && ++checked <= most_checked &&
            is_freed_chunk(space, resident, block.range)) {
            freed.push_back(block);
        }
    }
    return freed;
}

}  // namespace memtide::record
