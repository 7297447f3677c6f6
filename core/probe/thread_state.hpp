#pragma once

#include <cerrno>
#include <cstdint>

namespace memtide::probe {

/// Initial-exec, zero at first and trivially destructible: touching it never allocates, and nothing runs at exit.
struct ThreadState {
    /// Bytes to go until the next sample.
    std::uint64_t countdown;
    /// The mean that `countdown` was drawn with; 0 if it was not drawn.
    std::uint64_t interval;
    std::uint64_t random;
    std::uint64_t fork_token;
    /// Stack addresses known to be readable.
    std::uintptr_t stack_low;
    std::uintptr_t stack_high;
    std::uint32_t id;
    /// The scratch area that it had last, which may still be in its core's cache.
    std::uint8_t scratch;
    /// An outer hook answers for whatever is allocated now, or the probe itself is running.
    bool covered;
    /// That outer hook is an inner heap's, so what is mapped now is that heap's pool.
    bool in_inner_heap;
    /// The probe is using the ring, perhaps under a signal handler that forks.
    bool in_probe;
    bool resolving;
    bool has_run_python;
    /// It has asked for a GPU's memory with no Python frame, as the threads of a backward pass do.
    bool allocates_without_python;
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread{};

/// Sets a flag for a scope, and then gives it its old value back.
class ScopedFlag {
public:
    explicit ScopedFlag(bool& flag) : flag_(flag), before_(flag) { flag = true; }
    ScopedFlag(const ScopedFlag&) = delete;
    ScopedFlag& operator=(const ScopedFlag&) = delete;
    ~ScopedFlag() { flag_ = before_; }

private:
    bool& flag_;
    bool before_;
};

/// Surrounds the probe's own work: the job's errno survives it, and nothing allocated within is sampled.
class ProbeScope {
public:
    ProbeScope() = default;
    ProbeScope(const ProbeScope&) = delete;
    ProbeScope& operator=(const ProbeScope&) = delete;
    ~ProbeScope() { errno = errno_before_; }

private:
    int errno_before_ = errno;
    ScopedFlag covered_{this_thread.covered};
    ScopedFlag in_probe_{this_thread.in_probe};
};

}  // namespace memtide::probe
