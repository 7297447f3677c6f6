#include "pyheap/adapters/malloc_chunks.hpp"

namespace memtide::pyheap {
namespace {

constexpr std::uint64_t previous_in_use = 1;
constexpr std::uint64_t is_mapped = 2;
constexpr std::uint64_t all_flags = 7;

bool is_header(HeapReader& heap, Address chunk) {
    const std::uint64_t header = heap.word(chunk - 8);
    const std::uint64_t size = header & ~all_flags;
    return (header & is_mapped) == 0 && size % 16 == 0 && size >= 32 && size >> 32U == 0 &&
           heap.is_in_heap(chunk + size - 24);
}

}  // namespace

std::optional<AddressRange> malloc_chunk_at(HeapReader& heap, Address address) {
    if (address % 16 != 0 || !heap.is_in_heap(address)) {
        return std::nullopt;
    }
    const std::uint64_t header = heap.word(address - 8);
    const std::uint64_t size = header & ~all_flags;
    if ((header & all_flags) == is_mapped) {
        // The word before says how much was skipped for alignment. With that, it is whole pages.
        const std::uint64_t skipped = heap.word(address - 16);
        const bool fits = skipped < 2 * mib && size >= system::page_size && size >> 42U == 0 &&
                          (address - 16 - skipped) % system::page_size == 0 &&
                          (size + skipped) % system::page_size == 0 && heap.is_in_heap(address + size - 24);
        return fits ? std::optional(AddressRange{address, address + size - 16}) : std::nullopt;
    }
    const bool is_in_use = is_header(heap, address) && is_header(heap, address + size) &&
                           (heap.word(address + size - 8) & previous_in_use) != 0;
    return is_in_use ? std::optional(AddressRange{address, address + size - 8}) : std::nullopt;
}

}  // namespace memtide::pyheap
