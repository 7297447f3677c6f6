#include "probe/watched_blocks.hpp"

#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/sampled_blocks.hpp"
#include "probe/stack_capture.hpp"
#include "probe/thread_state.hpp"

namespace memtide::probe {
namespace {

// Both addresses are stored inverted, since a plain pointer would hide the block from a leak checker.
constinit std::atomic<std::uint64_t> inverted_requests[wire::Ring::most_watches]{};
/// 0 once the release has come. Whoever takes an address out also takes it out of the filter.
constinit std::atomic<std::uint64_t> inverted_blocks[wire::Ring::most_watches]{};
constinit std::atomic<std::uint64_t> watched_since[wire::Ring::most_watches]{};

const void* as_block(std::uint64_t address) {
    return reinterpret_cast<const void*>(address);
}

}  // namespace

void take_up_watches(const wire::Ring& ring) {
    for (std::size_t slot = 0; slot < wire::Ring::most_watches; ++slot) {
        const std::uint64_t request = ring.watches[slot].load(std::memory_order_relaxed);
        const std::uint64_t inverted = request != 0 ? ~request : 0;
        if (inverted_requests[slot].load(std::memory_order_relaxed) == inverted ||
            inverted_requests[slot].exchange(inverted) == inverted) {
            continue;
        }
        const std::uint64_t address = wire::address_in(request);
        if (address != 0) {
            change_filter(as_block(address), 1);
        }
        if (const std::uint64_t before = inverted_blocks[slot].exchange(address != 0 ? ~address : 0); before != 0) {
            change_filter(as_block(~before), -1);
        }
        watched_since[slot].store(monotonic_now());
    }
}

void report_if_watched(const void* block, bool is_resize) {
    for (std::size_t slot = 0; slot < wire::Ring::most_watches; ++slot) {
        std::uint64_t inverted = ~address_of(block);
        if (inverted_blocks[slot].load(std::memory_order_relaxed) != inverted ||
            !inverted_blocks[slot].compare_exchange_strong(inverted, 0)) {
            continue;
        }
        change_filter(block, -1);
        wire::Ring* ring = this_thread.in_probe ? nullptr : sampling_ring();
        if (ring == nullptr) {
            return;
        }
        const ProbeScope scope;
        if (const CapturedStack stack = capture_stack(*ring, wire::Source::Heap); stack.sent) {
            send(*ring,
                 wire::WatchedRelease{monotonic_now(), ~inverted_requests[slot].load(), watched_since[slot].load(),
                                      stack.key, static_cast<std::uint8_t>(is_resize)});
        }
    }
}

}  // namespace memtide::probe
