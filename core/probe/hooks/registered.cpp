#include <cstring>

#include "probe/bits.hpp"
#include "probe/events.hpp"
#include "probe/next_definition.hpp"

// What resources/include/memtide.h calls, for a job that has an allocator of its own.

using namespace memtide::probe;
namespace wire = memtide::wire;

namespace {

constinit std::atomic<int> last_registered{wire::arrow_heap};

bool is_registered(int heap, const void* block) {
    return heap > wire::arrow_heap && heap <= wire::last_heap && block != nullptr;
}

}  // namespace

MEMTIDE_HOOK int memtide_probe_register_heap(const char* name) noexcept {
    constexpr std::size_t longest_name = 64;
    wire::Ring* ring = active_ring();
    const int heap = ring != nullptr && name != nullptr && last_registered.load() < wire::last_heap
                         ? last_registered.fetch_add(1) + 1
                         : 0;
    if (!is_registered(heap, name)) {
        return 0;
    }
    const ProbeScope scope;
    send(*ring, wire::HeapName{monotonic_now(), static_cast<wire::HeapId>(heap)}, {name, strnlen(name, longest_name)});
    return heap;
}

MEMTIDE_HOOK void memtide_probe_add_pool(int heap, const void* memory) noexcept {
    if (is_registered(heap, memory) && may_be_sampled(memory)) {
        report_free(memory, Finality::Final);
    }
}

MEMTIDE_HOOK void memtide_probe_allocated(int heap, const void* block, std::size_t size) noexcept {
    if (!is_registered(heap, block) || passes(size)) {
        return;
    }
    if (const double weight = take_sample(size); weight > 0) {
        report_allocation(block_in_heap(static_cast<wire::HeapId>(heap), block), size, weight, wire::Source::Heap);
    }
}

MEMTIDE_HOOK void memtide_probe_freed(int heap, const void* block) noexcept {
    if (is_registered(heap, block) && may_be_sampled(block)) {
        report_free(block_in_heap(static_cast<wire::HeapId>(heap), block), Finality::Final);
    }
}
