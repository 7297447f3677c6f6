#include "record/ledger/region_finder.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "model/component.hpp"
#include "model/text.hpp"
#include "system/elf/executable.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::record {
namespace {

using system::Mapping;
using system::page_size;

constexpr std::uint64_t thread_arena_size = 64 * mib;

constexpr std::uint64_t round_up(std::uint64_t address, std::uint64_t unit) {
    return (address + unit - 1) / unit * unit;
}

constexpr AddressRange whole_pages(AddressRange range) {
    return {range.start / page_size * page_size, round_up(range.end, page_size)};
}

bool is_plain_memory(const Mapping& mapping) {
    return !mapping.has_file() && mapping.writable && !mapping.shared;
}

/// With neighbours joined: NumPy's madvise for huge pages cuts one chunk into several mappings.
std::vector<AddressRange> plain_stretches(std::span<const Mapping> mappings) {
    std::vector<AddressRange> stretches;
    for (const Mapping& mapping : mappings) {
        if (is_plain_memory(mapping) && !stretches.empty() && stretches.back().end == mapping.range.start) {
            stretches.back().end = mapping.range.end;
        } else if (is_plain_memory(mapping)) {
            stretches.push_back(mapping.range);
        }
    }
    return stretches;
}

/// glibc's heap_info.
struct HeapHeader {
    std::uint64_t arena;
    std::uint64_t previous;
    std::uint64_t size;
    std::uint64_t writable_size;

    bool is_valid(std::uint64_t address) const {
        // The arena's own structure follows the header of its first heap.
        constexpr std::uint64_t longest_header = 64;
        const bool linked = previous == 0
                                ? arena - address <= longest_header
                                : previous % thread_arena_size == 0 && arena % thread_arena_size <= longest_header;
        return linked && size > 0 && size % page_size == 0 && size <= writable_size &&
               writable_size <= thread_arena_size;
    }
};

/// The start of a page, read as the header of a glibc chunk and as that of a CPython pool.
struct PageHeader {
    std::uint64_t offset;
    std::uint64_t size_and_flags;
    std::array<std::uint64_t, 2> pool_links;
    std::uint32_t arena;
    std::uint32_t size_class;
    std::uint32_t next_offset;
    std::uint32_t last_offset;

    /// An aligned block keeps this header at the start of its mapping, and gets a second one further in.
    std::uint64_t mapped_chunk_length() const {
        constexpr std::uint64_t is_mapped = 2;
        // From glibc 2.43 the size leaves out the header.
        constexpr std::uint64_t header = 16;
        const std::uint64_t size = size_and_flags - is_mapped;
        return offset == 0 && (size % page_size == 0 || (size + header) % page_size == 0) ? round_up(size, page_size)
                                                                                          : 0;
    }

    /// 4 KiB before Python 3.10, and then 16.
    std::uint64_t pool_length() const {
        constexpr std::uint32_t size_classes = 32;
        const std::uint64_t length = last_offset + (std::uint64_t{size_class} + 1) * 16;
        return size_class < size_classes && next_offset <= length && (length == 4 * kib || length == 16 * kib) ? length
                                                                                                               : 0;
    }
};

/// Looks through unclaimed memory for mapped chunks and CPython's arenas.
class HeaderSearch {
public:
    HeaderSearch(const system::AddressSpace& space, const system::PageSet& resident, const ProbeView* probe,
                 std::vector<std::uint64_t>& headers)
        : space_(space), resident_(resident), likely_pages_(std::exchange(headers, {})), headers_(headers) {
        for (const LiveBlock& block : probe != nullptr ? std::span(probe->blocks) : std::span<const LiveBlock>{}) {
            if (block.range.length() >= page_size) {
                likely_pages_.push_back((block.range.start - 1) / page_size * page_size);
            }
        }
        std::ranges::sort(likely_pages_);
    }

    void search(AddressRange gap, RegionMap& regions) {
        // A read costs as much as walking 100 pages. After this many in vain, only likely pages are tried.
        constexpr int patience = 80;
        int misses = 0;
        for (auto page = resident_.first_from(gap.start); page && *page < gap.end && budget_ > 0;) {
            const auto [length, region] = misses < patience || is_likely(*page) ? recognise({*page, gap.end}) : Found{};
            regions.assign({*page, *page + length}, region);
            if (length > 0) {
                headers_.push_back(*page);
            }
            misses = length > 0 ? 0 : misses + 1;
            page = resident_.first_from(*page + std::max(length, page_size));
        }
    }

private:
    struct Found {
        std::uint64_t length = 0;
        Region region = Region::Mapping;
    };

    bool is_likely(std::uint64_t page) const {
        return page % mib == 0 || !resident_.contains(page - page_size) ||
               std::ranges::binary_search(likely_pages_, page);
    }

    Found recognise(AddressRange room) {
        const auto read = space_.read<PageHeader>(room.start);
        if (!read) {
            // It has been unmapped since the walk. What comes and goes that fast is nearly always a chunk.
            return {std::min<std::uint64_t>(room.length(), 256 * kib), Region::Chunk};
        }
        const PageHeader& header = *read;
        if (const std::uint64_t length = header.mapped_chunk_length(); length > 0 && length <= room.length()) {
            return {length, Region::Chunk};
        }
        if (const std::uint64_t pool = header.pool_length(); pool > 0 && room.start % pool == 0) {
            // An arena has 64 pools, or one less if it is not aligned to them.
            const bool last_of_arena = room.start == arena_end_ && header.arena == arena_;
            const std::uint64_t length = std::min(last_of_arena ? pool : 63 * pool, room.length());
            arena_ = header.arena;
            arena_end_ = room.start + length;
            return {length, Region::PythonArena};
        }
        --budget_;
        return {};
    }

    const system::AddressSpace& space_;
    const system::PageSet& resident_;
    std::vector<std::uint64_t> likely_pages_;
    std::vector<std::uint64_t>& headers_;
    std::uint32_t arena_ = 0;
    std::uint64_t arena_end_ = 0;
    int budget_ = 50'000;
};

void claim_thread_arenas(const system::AddressSpace& space, const system::PageSet& resident, RegionMap& regions) {
    const auto& mappings = space.mappings();
    for (auto mapping = mappings.begin(); mapping != mappings.end(); ++mapping) {
        const auto next = std::next(mapping);
        const bool reserved_to_border = next != mappings.end() && !next->accessible && !next->has_file() &&
                                        next->range.start == mapping->range.end &&
                                        next->range.end >= round_up(mapping->range.end, thread_arena_size);
        for (auto page = is_plain_memory(*mapping)
                             ? resident.first_from(round_up(mapping->range.start, thread_arena_size))
                             : std::nullopt;
             page && *page < mapping->range.end; page = resident.first_from(round_up(*page + 1, thread_arena_size))) {
            const bool is_arena =
                *page % thread_arena_size == 0 &&
                (space.can_read() ? space.read<HeapHeader>(*page).value_or(HeapHeader{}).is_valid(*page)
                                  : reserved_to_border);
            if (is_arena) {
                regions.claim({*page, *page + thread_arena_size}, Region::ThreadArena);
            }
        }
    }
}

/// glibc puts a small guard directly beneath each thread's stack.
void claim_thread_stacks(std::span<const Mapping> mappings, RegionMap& regions) {
    constexpr std::uint64_t largest_guard = 64 * kib;
    for (std::size_t index = 1; index < mappings.size(); ++index) {
        const Mapping& guard = mappings[index - 1];
        const auto gaps = is_plain_memory(mappings[index]) && !guard.accessible && !guard.has_file() &&
                                  guard.range.length() <= largest_guard
                              ? regions.gaps_in(mappings[index].range)
                              : std::vector<AddressRange>{};
        if (!gaps.empty() && gaps.front().start == guard.range.end) {
            regions.assign(gaps.front(), Region::Stack);
        }
    }
}

/// A sampled block proves that the memory beneath it is an allocator's, whatever else could be seen of that.
void claim_around_blocks(std::span<const Mapping> mappings, const ProbeView& probe, RegionMap& regions) {
    // A replacement may map its pools by raw system calls.
    const bool from_pools = !replacement_allocator(mappings).empty();
    for (const LiveBlock& block : probe.blocks) {
        if ((block.domain != Domain::Heap && block.domain != Domain::Python) || regions.at(block.range.start)) {
            continue;
        }
        const auto mapping = std::ranges::upper_bound(mappings, block.range.start, {},
                                                      [](const Mapping& each) { return each.range.end; });
        if (from_pools && mapping != mappings.end() && mapping->range.start <= block.range.start) {
            for (const AddressRange& gap : regions.gaps_in(mapping->range)) {
                if (gap.start <= block.range.start && block.range.start < gap.end) {
                    regions.assign(gap, Region::Heap);
                }
            }
        } else {
            regions.claim(whole_pages(block.range), Region::Chunk);
        }
    }
}

}  // namespace

std::string replacement_allocator(std::span<const Mapping> mappings) {
    for (const Mapping& mapping : mappings) {
        const std::string_view file = mapping.executable ? base_name(mapping.path) : "";
        for (const std::string_view name : {"jemalloc", "tcmalloc", "mimalloc", "tbbmalloc_proxy"}) {
            if (file.starts_with("lib") && file.substr(3).starts_with(name)) {
                return std::string(name.substr(0, name.find('_')));
            }
        }
    }
    return {};
}

std::string managed_runtime(std::span<const Mapping> mappings, const std::string& program) {
    for (const Mapping& mapping : mappings) {
        const std::string file = mapping.executable ? unversioned_name(mapping.path) : "";
        for (const auto& [runtime, files] :
             {std::pair{"JVM", "libjvm"}, {"V8", "node nodejs libnode libv8 deno electron"}, {".NET", "libcoreclr"}}) {
            if (!file.empty() && is_listed(file, files)) {
                return runtime;
            }
        }
    }
    return system::has_section(program, ".go.buildinfo") ? "Go" : "";
}

void RegionFinder::claim_modules(std::span<const Mapping> mappings, const std::string& root, RegionMap& regions) {
    std::set<system::FileId> with_code;
    for (const Mapping& mapping : mappings) {
        if (mapping.executable && mapping.has_file() && !mapping.shared) {
            with_code.insert(mapping.file);
        }
    }
    for (const Mapping& mapping : mappings) {
        if (!with_code.contains(mapping.file)) {
            continue;
        }
        AddressRange range = mapping.range;
        // The loader of an old glibc, such as ld-2.28.so, has other mappings between its segments.
        if (mapping.offset == 0 && !regions.at(range.start) && !base_name(mapping.path).starts_with("ld-2.")) {
            const auto [entry, added] = module_lengths_.try_emplace(mapping.file);
            if (added && !mapping.deleted) {
                entry->second = system::loaded_length(root + mapping.path);
            }
            range.end = std::max(range.end, range.start + round_up(entry->second.value_or(0), page_size));
        }
        regions.claim(range, base_name(mapping.path).starts_with(wire::probe_stem) ? Region::Profiler : Region::Static);
    }
}

RegionMap RegionFinder::find(const system::AddressSpace& space, const system::PageSet& resident,
                             const std::string& root, const ProbeView* probe, std::vector<std::uint64_t>& headers) {
    const auto& mappings = space.mappings();
    RegionMap regions = probe != nullptr ? probe->regions : RegionMap{};
    claim_modules(mappings, root, regions);
    for (const Mapping& mapping : mappings) {
        if (mapping.path == "[heap]" || mapping.path == "[stack]") {
            regions.claim(mapping.range, mapping.path == "[heap]" ? Region::Heap : Region::Stack);
        }
    }
    claim_thread_arenas(space, resident, regions);
    if (space.can_read()) {
        HeaderSearch search(space, resident, probe, headers);
        for (const AddressRange& stretch : plain_stretches(mappings)) {
            for (const AddressRange& gap : regions.gaps_in(stretch)) {
                search.search(gap, regions);
            }
        }
    }
    if (probe != nullptr) {
        claim_around_blocks(mappings, *probe, regions);
    }
    claim_thread_stacks(mappings, regions);
    for (const Mapping& mapping : mappings) {
        if (!mapping.shared) {
            regions.claim(mapping.range, Region::Mapping);
        }
    }
    return regions;
}

}  // namespace memtide::record
