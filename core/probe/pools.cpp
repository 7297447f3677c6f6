#include "probe/pools.hpp"

#include <algorithm>
#include <span>

#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/real_functions.hpp"
#include "probe/thread_state.hpp"

namespace memtide::probe {
namespace {

struct EarlyMapping {
    std::uintptr_t address;
    std::size_t length;
    std::uintptr_t caller;
};

constinit EarlyMapping early[64]{};
/// Goes past the array's size when that is full, or has been reported.
constinit std::atomic<std::size_t> early_count{0};

void send_pool(std::uintptr_t address, std::size_t length, wire::Pool::Owner owner) {
    if (wire::Ring* ring = active_ring()) {
        const ProbeScope scope;
        send(*ring, wire::Pool{monotonic_now(), address, length, owner});
    }
}

}  // namespace

bool report_if_pool(const void* address, std::size_t length, const void* caller) {
    if (early_count.load(std::memory_order_relaxed) < std::size(early)) {
        if (const std::size_t slot = early_count.fetch_add(1, std::memory_order_relaxed); slot < std::size(early)) {
            early[slot] = {address_of(address), length, address_of(caller)};
        }
    }
    const bool for_malloc = is_inside_allocator(address_of(caller));
    if (for_malloc || this_thread.covered) {
        using enum wire::Pool::Owner;
        send_pool(address_of(address), length, for_malloc ? Malloc : this_thread.in_inner_heap ? InnerHeap : Python);
    }
    return for_malloc || this_thread.covered;
}

void report_early_pools() {
    const std::size_t count = std::min(early_count.exchange(std::size(early)), std::size(early));
    for (const EarlyMapping& mapping : std::span(early, count)) {
        if (is_inside_allocator(mapping.caller)) {
            send_pool(mapping.address, mapping.length, wire::Pool::Owner::Malloc);
        }
    }
}

}  // namespace memtide::probe
