#pragma once

#include <sys/user.h>

#include <array>
#include <optional>

#include "system/proc/proc.hpp"

namespace memtide::system {

struct SystemCall {
    /// What stopping a thread does to a call that it sleeps in.
    enum class Interruption {
        /// It goes on afterwards as if nothing had happened.
        Unnoticed,
        /// It has to be made again, and its whole timeout begins anew.
        Prolongs,
        /// It may return early, with part of its work done.
        Noticed,
    };

    std::int64_t number = -1;
    std::array<std::uint64_t, 6> arguments{};

    static SystemCall of(const user_regs_struct& registers);
    Interruption interruption() const;
    /// It fails with EINTR after a stop, though no handler has run, and has then done nothing.
    bool needs_restart_by_hand() const;
    /// As locks wait, those of malloc and of the loader among them. Condition variables and semaphores do not.
    bool waits_for_lock() const;

    bool operator==(const SystemCall&) const = default;
};

/// Without stopping the thread. Nothing while it runs; a call without a number if it sleeps in none.
std::optional<SystemCall> sleeping_call(const Proc& proc, Pid thread);

/// SO_RCVTIMEO begins anew too, but the call does not show it. It takes the right to trace the process.
bool waits_on_socket_with_timeout(Pid process, const SystemCall& call);

/// The kernel's private results, with which it makes a call again on the way back to the program.
constexpr std::int64_t restart_unless_handled = -514;
bool will_restart(const user_regs_struct& registers);

}  // namespace memtide::system
