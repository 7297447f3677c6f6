#include "pyheap/adapters/native_memory.hpp"

#include <algorithm>
#include <deque>

#include "model/text.hpp"
#include "pyheap/adapters/arrow.hpp"
#include "pyheap/adapters/malloc_chunks.hpp"
#include "pyheap/adapters/polars.hpp"

namespace memtide::pyheap {
namespace {

/// An old pointer could lead anywhere into a large block, so only one to its start counts.
std::optional<AddressRange> block_starting_at(HeapReader& heap, SampledBlocks blocks, Address address) {
    constexpr std::uint64_t usual_padding = 64;
    const SampledBlock* sampled = block_at(blocks, address);
    if (sampled != nullptr && sampled->domain == Domain::Heap && address - sampled->range.start <= usual_padding) {
        return AddressRange{sampled->range.start, sampled->range.end - 8};
    }
    return malloc_chunk_at(heap, address);
}

/// A large block is read on only if it begins like an array of pointers.
AddressRange part_with_pointers(HeapReader& heap, AddressRange block) {
    constexpr std::uint64_t largest_struct = 2 * kib;
    constexpr std::uint64_t largest_array = 256 * kib;
    if (block.length() <= largest_struct) {
        return block;
    }
    const bool has_pointers = heap.is_in_heap(heap.word(block.start)) || heap.is_in_heap(heap.word(block.start + 8));
    return {block.start, block.start + (has_pointers ? std::min(block.length(), largest_array) : 0)};
}

}  // namespace

bool may_keep_native_memory(const Type& type) {
    // The interpreter's own objects, and PyTorch's, lead to state that belongs to the whole process.
    constexpr std::string_view without_data =
        "builtins types typing _typing collections functools itertools operator re _thread _io _asyncio _contextvars "
        "_abc _queue _ctypes _cffi_backend mmap numpy torch";
    const std::size_t dot = type.native_name.find('.');
    return type.kind == Kind::Native &&
           (is_of_polars(type) || is_listed(type.native_name, "ImagingCore pybind11_builtins.pybind11_object") ||
            (dot != std::string::npos && !is_listed(std::string_view(type.native_name).substr(0, dot), without_data)));
}

bool follow_native_pointers(Objects& objects, SampledBlocks blocks, Address object, const Type& type,
                            std::int64_t& budget, const NativeVisitor& visitor) {
    constexpr int most_hops = 24;
    HeapReader& heap = objects.heap;
    if (is_of_polars(type)) {
        std::ranges::for_each(polars_buffers_of(heap, object, type, budget), visitor.keep);
        return budget > 0;
    }
    std::deque<std::pair<AddressRange, int>> waiting{
        {{object + 16, object + std::min<std::uint64_t>(type.native_size, 1024)}, 0}};
    bool is_whole = true;
    for (; !waiting.empty() && budget > 0; waiting.pop_front()) {
        const auto [fields, hops] = waiting.front();
        for (Address field = fields.start; field + 8 <= fields.end && budget > 0; field += 8) {
            const Address target = heap.word(field);
            if (target % 8 != 0 || !heap.is_in_heap(target) || visitor.is_kept(target)) {
                continue;
            }
            if (objects.type_of(target) != nullptr) {
                // The object's own fields are among its attributes.
                if (hops > 0) {
                    visitor.refer_to(target);
                }
            } else if (const auto block = block_starting_at(heap, blocks, target)) {
                --budget;
                visitor.keep(*block);
                if (const auto data = arrow_data_of(objects, block->start)) {
                    visitor.keep(*data);
                }
                is_whole = is_whole && hops < most_hops;
                if (hops < most_hops) {
                    waiting.emplace_back(part_with_pointers(heap, *block), hops + 1);
                }
            }
        }
    }
    return is_whole && budget > 0;
}

}  // namespace memtide::pyheap
