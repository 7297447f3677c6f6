#include "system/ptrace/signal_frame.hpp"

#include <cpuid.h>
#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace memtide::system {
namespace {

constexpr std::size_t software_bytes = 464;
constexpr std::size_t saved_features = 512;
constexpr std::size_t shortest_state = 576;

template <class Value>
void put(std::vector<std::byte>& bytes, std::size_t offset, const Value& value) {
    std::memcpy(bytes.data() + offset, &value, sizeof value);
}

/// From ptrace's form to that of a signal frame, which says how long it is.
std::vector<std::byte> framed(std::span<const std::byte> state) {
    std::uint64_t enabled = 0;
    std::uint64_t in_use = 0;
    std::memcpy(&enabled, &state[software_bytes], sizeof enabled);
    std::memcpy(&in_use, &state[saved_features], sizeof in_use);
    // A thread gets room for AMX's tiles only once it uses them, and the kernel refuses a state longer than its room.
    constexpr std::uint64_t tiles = 1U << 18U;
    const std::uint64_t features = enabled & (~tiles | in_use);
    std::size_t length = shortest_state;
    for (unsigned feature = 2; feature < 64; ++feature) {
        unsigned size = 0;
        unsigned offset = 0;
        unsigned ignored = 0;
        if ((features >> feature & 1U) != 0 && __get_cpuid_count(0xD, feature, &size, &offset, &ignored, &ignored)) {
            length = std::clamp<std::size_t>(offset + size, length, state.size());
        }
    }
    std::vector<std::byte> bytes(length + sizeof(std::uint32_t));
    std::ranges::copy(state.first(length), bytes.begin());
    put(bytes, software_bytes,
        _fpx_sw_bytes{.magic1 = FP_XSTATE_MAGIC1,
                      .extended_size = static_cast<std::uint32_t>(bytes.size()),
                      .xstate_bv = features,
                      .xstate_size = static_cast<std::uint32_t>(length)});
    put(bytes, length, std::uint32_t{FP_XSTATE_MAGIC2});
    return bytes;
}

ucontext_t context_of(const user_regs_struct& from) {
    ucontext_t context{};
    // In the order of REG_R8 to REG_CSGSFS.
    std::ranges::copy(
        std::initializer_list<unsigned long long>{from.r8, from.r9, from.r10, from.r11, from.r12, from.r13, from.r14,
                                                  from.r15, from.rdi, from.rsi, from.rbp, from.rbx, from.rdx, from.rax,
                                                  from.rcx, from.rsp, from.rip, from.eflags, from.cs | from.ss << 48U},
        context.uc_mcontext.gregs);
    // The thread's alternate stack cannot be read from outside. The kernel ignores nonsense here, and so keeps it.
    context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
    return context;
}

}  // namespace

SignalFrame make_signal_frame(std::uint64_t top, std::uint64_t restorer, const user_regs_struct& registers,
                              std::uint64_t blocked_signals, std::span<const std::byte> vector_state) {
    const std::vector<std::byte> state =
        vector_state.size() >= shortest_state ? framed(vector_state) : std::vector<std::byte>{};
    const std::uint64_t state_address = (top - state.size()) / 64 * 64;
    ucontext_t context = context_of(registers);
    context.uc_mcontext.fpregs = state.empty() ? nullptr : reinterpret_cast<fpregset_t>(state_address);
    std::memcpy(&context.uc_sigmask, &blocked_signals, sizeof blocked_signals);

    SignalFrame frame{.address = (state_address - sizeof context) / 16 * 16 - sizeof restorer};
    frame.bytes.resize(state_address - frame.address);
    put(frame.bytes, 0, restorer);
    put(frame.bytes, sizeof restorer, context);
    frame.bytes.insert(frame.bytes.end(), state.begin(), state.end());
    return frame;
}

}  // namespace memtide::system
