#include "probe/sampler.hpp"

#include <xmmintrin.h>

#include <algorithm>

#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/sampled_blocks.hpp"
#include "probe/sampling_math.hpp"

namespace memtide::probe {
namespace {

constexpr unsigned most_doublings = 8;
/// How often an idle thread looks whether it still is. Up to this much is missed when a recorder attaches.
constexpr std::uint64_t idle_countdown = 64U << 10U;

// Threads may race on these; any interval is right, since the weight travels with the sample.
constinit std::atomic<unsigned> doublings{0};
constinit std::atomic<std::uint64_t> last_change{0};

bool change_is_due(std::uint64_t nanoseconds) {
    const std::uint64_t now = monotonic_now();
    if (now - last_change.load(std::memory_order_relaxed) < nanoseconds) {
        return false;
    }
    last_change.store(now, std::memory_order_relaxed);
    return true;
}

std::uint64_t current_interval(const wire::Ring& ring) {
    const unsigned current = doublings.load(std::memory_order_relaxed);
    const std::uint64_t in_use = wire::bytes_in_use(ring);
    if (in_use > wire::Ring::capacity / 2) {
        slow_down_sampling();
    } else if (current > 0 && in_use < wire::Ring::capacity / 8 && change_is_due(500'000'000)) {
        doublings.store(current - 1, std::memory_order_relaxed);
    }
    // Past a quarter of the table, each further eighth doubles the interval, so that it takes terabytes to fill.
    const std::uint64_t eighths = sampled_block_count() / (wire::Ring::most_sampled_blocks / 8);
    return base_interval() << std::max<std::uint64_t>(current, eighths < 2 ? 0 : eighths - 1);
}

void draw_countdown(std::uint64_t interval) {
    const double uniform = static_cast<double>((next_random() >> 11U) + 1) * 0x1p-53;
    this_thread.interval = interval;
    this_thread.countdown =
        static_cast<std::uint64_t>(std::max(0.0, -natural_log(uniform)) * static_cast<double>(interval)) + 1;
}

[[gnu::noinline]] double weigh_and_redraw(std::size_t size, std::uint64_t next_interval) {
    if (this_thread.interval == 0) {
        // The countdown that ran out was no random draw, so this request gets a fair one.
        draw_countdown(next_interval);
        if (passes(size)) {
            return 0;
        }
    }
    const double chance =
        chance_of_a_hit(static_cast<double>(charge_for(size)) / static_cast<double>(this_thread.interval));
    draw_countdown(next_interval);
    return chance > 0 ? 1 / chance : 0;
}

}  // namespace

double take_sample(std::size_t size) {
    if (this_thread.in_probe) {
        return 0;
    }
    const wire::Ring* ring = sampling_ring();
    if (ring == nullptr) {
        this_thread.interval = 0;
        this_thread.countdown = idle_countdown;
        return 0;
    }
    if (is_exact()) {
        this_thread.countdown = 0;
        return this_thread.covered ? 0 : 1;
    }
    const bool covered = this_thread.covered;
    const ProbeScope scope;
    // The job's rounding mode, traps and exception flags are its own.
    constexpr unsigned default_control = 0x1F80;
    const unsigned control = _mm_getcsr();
    _mm_setcsr(default_control);
    const double weight = weigh_and_redraw(size, current_interval(*ring));
    _mm_setcsr(control);
    // A sample that falls on bytes counted further out is just discarded: the process has no memory, so no bias.
    return covered ? 0 : weight;
}

void slow_down_sampling() {
    const unsigned current = doublings.load(std::memory_order_relaxed);
    if (current < most_doublings && change_is_due(20'000'000)) {
        doublings.store(current + 1, std::memory_order_relaxed);
    }
}

std::uint64_t next_random() {
    if (this_thread.random == 0) {
        this_thread.random = mix(mix(ring_salt(), monotonic_now()), thread_id());
    }
    // SplitMix64
    std::uint64_t value = this_thread.random += 0x9E3779B97F4A7C15;
    value = (value ^ (value >> 30U)) * 0xBF58476D1CE4E5B9;
    value = (value ^ (value >> 27U)) * 0x94D049BB133111EB;
    return value ^ (value >> 31U);
}

void restart_sampler() {
    doublings.store(0, std::memory_order_relaxed);
    this_thread.countdown = 0;
    this_thread.interval = 0;
    this_thread.random = 0;
    this_thread.id = 0;
}

}  // namespace memtide::probe
