#pragma once

#include <sys/user.h>

#include <cstdint>
#include <span>
#include <vector>

namespace memtide::system {

/// What the kernel puts on a stack for a signal handler. A function that is entered with the stack pointer at `address`
/// returns through rt_sigreturn, which loads the registers, the vector state and the signal mask from the frame.
struct SignalFrame {
    std::uint64_t address = 0;
    std::vector<std::byte> bytes;
};

/// Lies below `top`. `restorer` is code that calls rt_sigreturn. An empty `vector_state` stands for the initial one.
SignalFrame make_signal_frame(std::uint64_t top, std::uint64_t restorer, const user_regs_struct& registers,
                              std::uint64_t blocked_signals, std::span<const std::byte> vector_state);

}  // namespace memtide::system
