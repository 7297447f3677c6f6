#include "pyheap/adapters/pointer_search.hpp"

#include <elf.h>

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>

#include "model/text.hpp"
#include "pyheap/adapters/malloc_chunks.hpp"

namespace memtide::pyheap {
namespace {

struct StaticData {
    std::string module;
    AddressRange range;
    /// What the loader has added to the file's addresses.
    std::uint64_t bias = 0;
};

/// An allocator's and an interpreter's own globals lead to all blocks, and say nothing about who keeps them.
bool is_runtime(const std::string& path) {
    const std::string_view name = base_name(path);
    return std::ranges::any_of(std::array{"libc.so", "libc-", "ld-", "libmemtide", "libpython", "python", "libjemalloc",
                                          "libtcmalloc", "libmimalloc"},
                               [&](const char* start) { return name.starts_with(start); });
}

std::vector<StaticData> static_data_of(HeapReader& heap) {
    std::vector<StaticData> found;
    for (const system::Mapping& mapping : heap.memory().mappings()) {
        if (mapping.offset != 0 || !heap.is_in_module(mapping.range.start) || is_runtime(mapping.path)) {
            continue;
        }
        const auto header = heap.get<Elf64_Ehdr>(mapping.range.start);
        const std::uint64_t bias = header.e_type == ET_DYN ? mapping.range.start : 0;
        for (std::uint64_t index = 0;
             header.e_ident[EI_MAG0] == ELFMAG0 && index < std::min<std::uint64_t>(header.e_phnum, 64); ++index) {
            const auto segment =
                heap.get<Elf64_Phdr>(mapping.range.start + header.e_phoff + index * sizeof(Elf64_Phdr));
            if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0 && segment.p_memsz < 256 * mib) {
                found.push_back(
                    {mapping.path, {bias + segment.p_vaddr / 8 * 8, bias + segment.p_vaddr + segment.p_memsz}, bias});
            }
        }
    }
    return found;
}

/// `visit` gets the place and the value of each word, on the pages that are resident.
template <class Visit>
void for_each_word(const Memory& memory, AddressRange range, Visit visit) {
    constexpr std::uint64_t stretch = 64 * system::page_size;
    for (Address start = range.start / system::page_size * system::page_size; start < range.end; start += stretch) {
        const AddressRange part{start, std::min(start + stretch, range.end)};
        // Reading a page that is not there would bring it in.
        for (const Address page : memory.resident_pages(part)) {
            Page bytes;
            const auto words = memory.read(page, bytes)
                                   ? std::bit_cast<std::array<Address, system::page_size / 8>>(bytes)
                                   : std::array<Address, system::page_size / 8>{};
            for (Address place = std::max(page, range.start);
                 place + 8 <= std::min(page + system::page_size, range.end); place += 8) {
                visit(place, words[(place - page) / 8]);
            }
        }
    }
}

/// The block of malloc in which a word lies, if that is a small one.
std::optional<AddressRange> chunk_around(HeapReader& heap, Address word) {
    for (Address start = word / 16 * 16; start + kib > word; start -= 16) {
        if (const auto chunk = malloc_chunk_at(heap, start); chunk && chunk->end > word && chunk->length() <= 4 * kib) {
            return chunk;
        }
    }
    return std::nullopt;
}

/// For each target, where the first and the last word are that point into it, other than those inside itself.
std::vector<std::vector<Address>> pointers_into(const Memory& memory, std::span<const AddressRange> memory_ranges,
                                                SampledBlocks targets) {
    std::vector<std::vector<Address>> pointers(targets.size());
    const Address lowest = targets.front().range.start;
    const Address highest = targets.back().range.end;
    for (const AddressRange& range : memory_ranges) {
        for_each_word(memory, range, [&](Address place, Address word) {
            const SampledBlock* target = word >= lowest && word < highest ? block_at(targets, word) : nullptr;
            if (target == nullptr || (place >= target->range.start && place < target->range.end)) {
                return;
            }
            std::vector<Address>& known = pointers[static_cast<std::size_t>(target - targets.data())];
            known.resize(std::min<std::size_t>(known.size() + 1, 2));
            known.back() = place;
        });
    }
    return pointers;
}

}  // namespace

std::map<StaticWord, std::vector<SampledBlock>> blocks_kept_by_globals(HeapReader& heap, SampledBlocks all,
                                                                       SampledBlocks wanted) {
    constexpr std::size_t most_blocks = 300'000;
    constexpr std::uint64_t glimpse = 2 * kib;
    std::vector<StaticWord> roots;
    std::deque<std::pair<AddressRange, std::size_t>> waiting;
    boost::unordered_flat_set<Address> seen;
    // False unless the word points to a block.
    const auto follow = [&](Address word, std::size_t root) {
        const SampledBlock* sampled = heap.is_in_heap(word) ? block_at(all, word) : nullptr;
        const auto block = sampled != nullptr && sampled->domain == Domain::Heap
                               ? std::optional(AddressRange{sampled->range.start, sampled->range.end - 8})
                               : malloc_chunk_at(heap, word);
        if (block && seen.size() < most_blocks && seen.insert(block->start).second) {
            waiting.emplace_back(*block, root);
        }
        return block.has_value();
    };
    for (const StaticData& data : static_data_of(heap)) {
        for_each_word(heap.memory(), data.range, [&](Address place, Address word) {
            if (const std::size_t before = waiting.size();
                word != 0 && follow(word, roots.size()) && waiting.size() > before) {
                roots.push_back({data.module, place - data.bias});
            }
        });
    }
    std::map<StaticWord, std::vector<SampledBlock>> kept;
    for (std::int64_t words_left = 4'000'000; !waiting.empty(); waiting.pop_front()) {
        const auto [block, root] = waiting.front();
        if (const SampledBlock* found = block_at(wanted, block.start)) {
            kept[roots[root]].push_back(*found);
        }
        // A large block is read for as long as it has pointers.
        Address last_pointer = block.start;
        for (Address place = block.start; place + 8 <= std::min(block.end, last_pointer + glimpse) && --words_left > 0;
             place += 8) {
            last_pointer = follow(heap.word(place), root) ? place : last_pointer;
        }
    }
    return kept;
}

std::optional<std::vector<SampledBlock>> lost_blocks_among(HeapReader& heap, SampledBlocks wanted,
                                                           std::uint64_t most_bytes) {
    std::vector<AddressRange> ranges;
    std::uint64_t resident = 0;
    std::uint64_t reserved = 0;
    for (const system::Mapping& mapping : heap.memory().mappings()) {
        if (mapping.writable && !mapping.shared) {
            ranges.push_back(mapping.range);
            reserved += mapping.range.length();
            resident += heap.memory().resident_in(mapping.range, PageFilter::Resident);
        }
    }
    // Where the kernel shows no pages, nothing would be read, and every block would seem lost.
    const bool shows_pages = !ranges.empty() && std::ranges::any_of(wanted, [&](const SampledBlock& block) {
        return !heap.memory().resident_pages({block.range.start - 8, block.range.start}).empty();
    });
    if (resident > most_bytes || reserved > 64 * most_bytes || !shows_pages) {
        return std::nullopt;
    }
    const auto pointers = pointers_into(heap.memory(), ranges, wanted);
    // A buffer is often lost together with the one struct that points to it.
    std::map<Address, AddressRange> owners;
    for (const std::vector<Address>& places : pointers) {
        if (const auto chunk = places.empty() ? std::nullopt : chunk_around(heap, places.front());
            chunk && places.back() < chunk->end) {
            owners[chunk->start] = {chunk->start, chunk->end + 8};
        }
    }
    std::vector<SampledBlock> structs;
    std::ranges::transform(owners, std::back_inserter(structs),
                           [](const auto& each) { return SampledBlock{each.second}; });
    const auto outer = 4 * structs.size() > wanted.size() ? pointers_into(heap.memory(), ranges, structs)
                                                          : std::vector<std::vector<Address>>{};
    std::vector<SampledBlock> lost;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
        const SampledBlock* owner =
            !pointers[index].empty() && !outer.empty() ? block_at(structs, pointers[index].front()) : nullptr;
        if (pointers[index].empty() || (owner != nullptr && pointers[index].back() < owner->range.end &&
                                        outer[static_cast<std::size_t>(owner - structs.data())].empty())) {
            lost.push_back(wanted[index]);
        }
    }
    return lost;
}

}  // namespace memtide::pyheap
