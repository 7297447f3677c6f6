#pragma once

#include <cstdint>
#include <span>

namespace memtide::probe {

struct NativeFrame {
    /// An address within the call instruction.
    std::uintptr_t instruction;
    /// The same as the module's file counts addresses.
    std::uintptr_t offset;
    std::uint64_t module;
    /// The frame's locals lie below this address. 0 if the unwinder got no further.
    std::uintptr_t stack_end;
};

/// Makes it quicker in the modules that are never unloaded. Call after note_permanent_modules().
void prepare_unwinder();

/// Fills `frames` from the caller of this function outwards, and returns those that it filled. Takes no lock and
/// reads only stack pages that the kernel has confirmed; whatever goes wrong only makes the result shorter.
std::span<NativeFrame> unwind(std::span<NativeFrame> frames);

}  // namespace memtide::probe
