#pragma once

#include <cstdint>

namespace memtide::probe {

/// How to get from a frame to its caller on x86-64. The canonical frame address (CFA) is the caller's stack pointer,
/// and the return address lies just below it.
struct UnwindRule {
    enum Kind : std::uint32_t {
        /// The outermost frame, or one whose rule is beyond this unwinder.
        Stop,
        FromStackPointer,
        FromFramePointer,
        /// A realigned stack: the CFA is stored `offset` words below the frame pointer, which points at the caller's.
        Realigned,
        /// The kernel has put a ucontext_t at the stack pointer.
        Signal,
    };
    static constexpr unsigned bits = 28;

    std::uint32_t kind : 3 = Stop;
    /// In words.
    std::uint32_t offset : 18 = 0;
    /// How many words below the CFA the caller's frame pointer is saved; 0 if it is still in its register.
    std::uint32_t saved_frame_pointer : 7 = 0;
    std::uint32_t unused : 32 - bits = 0;
};

/// Interprets the call frame information of the module whose .eh_frame_hdr lies at `header`.
UnwindRule find_unwind_rule(std::uintptr_t header, std::uintptr_t instruction);

}  // namespace memtide::probe
