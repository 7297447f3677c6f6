#pragma once

#include <cstddef>

#include "probe/thread_state.hpp"

// Samples fall on the stream of allocated bytes as a Poisson process, so a request's chance to be sampled depends on
// its own size alone.

namespace memtide::probe {

/// Every request is charged for some overhead, so that even malloc(0) has a chance.
constexpr std::uint64_t charge_for(std::size_t size) {
    return size + 16;
}

/// The fast path: true if no sample falls on this request.
[[gnu::always_inline]] inline bool passes(std::size_t size) {
    const std::uint64_t charge = charge_for(size);
    if (charge < this_thread.countdown) [[likely]] {
        this_thread.countdown -= charge;
        return true;
    }
    return false;
}

/// Call when passes() was false. Returns how many blocks this one stands for, or 0 if it is not to be recorded.
double take_sample(std::size_t size);

/// The ring is full or nearly so: sample half as often. The interval comes back down by itself.
void slow_down_sampling();

/// A number that no other thread or process will draw.
std::uint64_t next_random();

/// Forgets what this thread drew while idle, or in its parent.
void restart_sampler();

}  // namespace memtide::probe
