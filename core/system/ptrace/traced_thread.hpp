#pragma once

#include <sys/user.h>

#include <chrono>
#include <optional>
#include <vector>

#include "model/units.hpp"

namespace memtide::system {

using Deadline = std::chrono::steady_clock::time_point;

/// One thread under ptrace, for the thread that made this object. The kernel lets go of a thread that is not stopped
/// only when its tracer ends, so use it on a thread that does. Waits are quickest with SIGCHLD blocked.
class TracedThread {
public:
    enum class Stop { Interrupted, Suspended, SystemCall, Signal, Fault, Gone, TimedOut };

    explicit TracedThread(Pid thread);
    TracedThread(const TracedThread&) = delete;
    TracedThread& operator=(const TracedThread&) = delete;
    ~TracedThread();

    /// 0, or the errno with which it could not be seized.
    int failure() const { return failure_; }

    /// Stops it where the kernel is about to handle signals, and so has yet to restart an interrupted call.
    Stop interrupt(Deadline deadline);
    /// From one stop to the next, which is at the latest on entering or leaving a system call. A signal that it had
    /// stopped for is delivered.
    Stop run(Deadline deadline);
    void discard_signal() { signal_ = 0; }

    std::optional<user_regs_struct> registers() const;
    bool set_registers(const user_regs_struct& registers) const;
    /// In the layout of XSAVE. Empty on failure.
    std::vector<std::byte> vector_state() const;
    bool set_vector_state(std::vector<std::byte> state) const;
    std::optional<std::uint64_t> blocked_signals() const;
    bool set_blocked_signals(std::uint64_t mask) const;

private:
    Stop wait(Deadline deadline);
    Stop classify(int status);
    void restart_failed_wait() const;

    Pid thread_;
    int failure_;
    bool stopped_ = false;
    /// That it has stopped for.
    int signal_ = 0;
};

}  // namespace memtide::system
