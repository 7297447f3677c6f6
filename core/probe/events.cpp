#include "probe/events.hpp"

#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/real_functions.hpp"
#include "probe/stack_capture.hpp"
#include "probe/watched_blocks.hpp"

namespace memtide::probe {
namespace {

/// Spares the unwinding when the record would be dropped anyway. The rest of the ring is left to releases.
bool has_room_for_allocation(const wire::Ring& ring) {
    return is_exact() || (wire::bytes_in_use(ring) < wire::Ring::capacity / 8 * 7 && wire::spilled_count(ring) == 0);
}

void release(std::uintptr_t address, std::size_t length, Finality finality) {
    wire::Ring* ring = active_ring();
    if (ring == nullptr) {
        return;
    }
    const ProbeScope scope;
    const wire::Release record{monotonic_now(), address, length, finality == Finality::Provisional ? thread_id() : 0};
    if (!send(*ring, record) && !wire::spill(*ring, record)) {
        ring->lost_releases.fetch_add(1, std::memory_order_relaxed);
    }
}

bool end_resize(const void* kept) {
    wire::Ring* ring = active_ring();
    const ProbeScope scope;
    return ring != nullptr && send(*ring, wire::ResizeEnd{monotonic_now(), address_of(kept), thread_id()});
}

/// True if the allocation was sent, or is not the job's own.
bool send_allocation(wire::Ring& ring, void* address, std::size_t size, double weight, wire::Source source) {
    if (!has_room_for_allocation(ring)) {
        return false;
    }
    const CapturedStack stack = capture_stack(ring, source);
    if (stack.inside_allocator) {
        return true;
    }
    const bool is_block = source == wire::Source::Heap || source == wire::Source::Python;
    if (!stack.sent || (is_block && !remember_block(address))) {
        return false;
    }
    const bool from_malloc = source == wire::Source::Heap && wire::heap_of(address_of(address)) == 0;
    const std::size_t footprint = from_malloc ? heap_footprint(address, size) : size;
    if (send(ring, wire::Allocation{monotonic_now(), address_of(address), footprint, stack.key, weight, thread_id(),
                                    source})) {
        return true;
    }
    if (is_block) {
        forget_block(address);
    }
    return false;
}

}  // namespace

void report_allocation(void* address, std::size_t size, double weight, wire::Source source) {
    wire::Ring* ring = sampling_ring();
    if (ring == nullptr) {
        return;
    }
    const ProbeScope scope;
    take_up_watches(*ring);
    if (!send_allocation(*ring, address, size, weight, source)) {
        ring->dropped_allocations.fetch_add(1, std::memory_order_relaxed);
        slow_down_sampling();
    }
}

void report_refusal(std::size_t size) {
    wire::Ring* ring = sampling_ring();
    if (ring == nullptr || errno != ENOMEM || size == 0 || this_thread.covered || !has_room_for_allocation(*ring)) {
        return;
    }
    const ProbeScope scope;
    if (const CapturedStack stack = capture_stack(*ring, wire::Source::Heap); stack.sent) {
        send(*ring, wire::Refusal{monotonic_now(), size, stack.key});
    }
}

bool report_free(const void* block, Finality finality) {
    report_if_watched(block, finality == Finality::Provisional);
    if (!forget_block(block)) {
        return false;
    }
    release(address_of(block), 0, finality);
    return true;
}

void report_unmap(const void* address, std::size_t length, Finality finality) {
    if (address != nullptr && length != 0) {
        release(address_of(address), length, finality);
    }
}

void confirm_release() {
    end_resize(nullptr);
}

void restore_block(const void* block) {
    if (!remember_block(block)) {
        confirm_release();
    } else if (!end_resize(block)) {
        forget_block(block);
    }
}

void restore_range(const void* address) {
    end_resize(address);
}

}  // namespace memtide::probe
