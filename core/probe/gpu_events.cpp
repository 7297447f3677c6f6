#include "probe/gpu_events.hpp"

#include <unistd.h>

#include <cstring>

#include "probe/bits.hpp"
#include "probe/channel.hpp"
#include "probe/python/python_frames.hpp"
#include "probe/stack_capture.hpp"
#include "probe/thread_state.hpp"

namespace memtide::probe {
namespace {

using Kind = wire::GpuEvent::Kind;

/// Whole stacks may take this part of the time, and this many nanoseconds in advance.
constexpr std::uint64_t share_of_stacks = 100;
constexpr std::uint64_t advance_for_stacks = 50'000'000;

/// Threads may race on it. An entry that is torn fails its check, and is a miss.
struct KnownStack {
    std::atomic<std::uint64_t> check;
    std::atomic<std::uint64_t> key;
};

constinit KnownStack known_stacks[8192]{};
/// The time by which all that stacks have cost will have been earned.
constinit std::atomic<std::uint64_t> paid_off_at{0};
constinit std::atomic<wire::GpuPlatform> gpu_platform{};
/// The salts of the rings that know the visible devices, and the stack below.
constinit std::atomic<std::uint64_t> announced_to{0};
constinit std::atomic<std::uint64_t> backward_known_to{0};
constinit std::atomic<std::uint64_t> backward_stack{0};

const char* value_of(const char* name) {
    const std::size_t length = std::strlen(name);
    for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        if (std::strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return *entry + length + 1;
        }
    }
    return nullptr;
}

/// Scripts often set these themselves, which the recorder cannot see from outside.
bool announce_devices(wire::Ring& ring) {
    constexpr std::size_t longest = 1024;
    const wire::GpuPlatform platform = gpu_platform.load(std::memory_order_relaxed);
    const char* visible = platform == wire::GpuPlatform::Rocm ? value_of("HIP_VISIBLE_DEVICES") : nullptr;
    visible = visible != nullptr
                  ? visible
                  : value_of(platform == wire::GpuPlatform::Xpu ? "ZE_AFFINITY_MASK" : "CUDA_VISIBLE_DEVICES");
    const char* order = value_of("CUDA_DEVICE_ORDER");
    return send(ring,
                wire::VisibleGpus{monotonic_now(), platform, order != nullptr && std::strcmp(order, "PCI_BUS_ID") == 0},
                {visible, visible != nullptr ? strnlen(visible, longest) : 0});
}

/// 0 if the thread runs no Python code.
std::uint64_t place_in_python() {
    const Interpreter* python = supported_interpreter();
    const bool may_ask =
        python != nullptr && (python->in_executable || this_thread.has_run_python) && python->is_finalizing() == 0;
    const void* thread_state = may_ask ? python->own_thread_state() : nullptr;
    return thread_state != nullptr ? fingerprint_python_frames(*python, thread_state) : 0;
}

/// Over the budget, a stack with the same Python frames stands for this one. So its line is right, and only the native
/// frames beneath may be those of another allocation there. Without Python frames the size has to do.
std::uint64_t stack_within_budget(wire::Ring& ring, std::uint64_t place, const wire::GpuEvent& event) {
    const std::uint64_t fingerprint = mix(ring_salt(), place != 0 ? place : mix(event.size, event.caller));
    KnownStack& known = known_stacks[fingerprint % std::size(known_stacks)];
    const std::uint64_t paid_off = paid_off_at.load(std::memory_order_relaxed);
    const bool is_rare = event.kind == Kind::Refusal || event.kind == Kind::DirectRefusal;
    if (paid_off > event.time + advance_for_stacks * share_of_stacks && !is_rare && !is_exact()) {
        const std::uint64_t key = known.key.load(std::memory_order_relaxed);
        if ((known.check.load(std::memory_order_relaxed) ^ key) == fingerprint) {
            return key;
        }
    }
    const CapturedStack stack = capture_stack(ring, wire::Source::Heap);
    paid_off_at.store(std::max(paid_off, event.time) + (monotonic_now() - event.time) * share_of_stacks,
                      std::memory_order_relaxed);
    if (stack.sent) {
        known.key.store(stack.key, std::memory_order_relaxed);
        known.check.store(stack.key ^ fingerprint, std::memory_order_relaxed);
    }
    return stack.sent ? stack.key : 0;
}

void add_stacks(wire::Ring& ring, wire::GpuEvent& event) {
    const std::uint64_t place = place_in_python();
    this_thread.allocates_without_python |= place == 0;
    if (this_thread.allocates_without_python && backward_known_to.load(std::memory_order_acquire) == ring_salt()) {
        event.caller = backward_stack.load(std::memory_order_relaxed);
    }
    event.stack = stack_within_budget(ring, place, event);
}

void send_release(wire::Ring& ring, const wire::GpuEvent& event) {
    if (!send(ring, event) && !wire::spill(ring, {event.time, event.address | wire::gpu_bit, 0, 0})) {
        ring.lost_releases.fetch_add(1, std::memory_order_relaxed);
    }
}

}  // namespace

void set_gpu_platform(wire::GpuPlatform platform) {
    gpu_platform.store(platform, std::memory_order_relaxed);
}

void report_gpu_event(wire::GpuEvent event) {
    const bool is_release = event.kind == Kind::Release || event.kind == Kind::SegmentRelease;
    wire::Ring* ring = is_release ? active_ring() : sampling_ring();
    if (ring == nullptr || this_thread.in_probe) {
        return;
    }
    const ProbeScope scope;
    if (!is_release && announced_to.load(std::memory_order_acquire) != ring_salt() && announce_devices(*ring)) {
        announced_to.store(ring_salt(), std::memory_order_release);
    }
    event.time = monotonic_now();
    if (is_release) {
        return send_release(*ring, event);
    }
    // The rest of the ring is left to releases and errors.
    const bool has_room = is_exact() || event.kind != Kind::Allocation ||
                          (wire::bytes_in_use(*ring) < wire::Ring::capacity / 8 * 7 && wire::spilled_count(*ring) == 0);
    if (has_room && event.kind != Kind::SegmentAllocation) {
        add_stacks(*ring, event);
    }
    if (!has_room || !send(*ring, event)) {
        ring->dropped_allocations.fetch_add(1, std::memory_order_relaxed);
    }
}

void note_backward_call() {
    wire::Ring* ring = sampling_ring();
    if (ring == nullptr || this_thread.in_probe || announced_to.load(std::memory_order_relaxed) != ring_salt()) {
        return;
    }
    const ProbeScope scope;
    // A checkpoint starts a backward pass within one, which still belongs to the outer call.
    if (!this_thread.allocates_without_python) {
        backward_stack.store(stack_within_budget(*ring, ~place_in_python(), {.time = monotonic_now()}),
                             std::memory_order_relaxed);
        backward_known_to.store(ring_salt(), std::memory_order_release);
    }
}

bool is_caching_off() {
    const char* value = value_of("PYTORCH_NO_CUDA_MEMORY_CACHING");
    return value != nullptr && std::strcmp(value, "0") != 0;
}

}  // namespace memtide::probe
