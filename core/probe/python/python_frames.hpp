#pragma once

#include <span>

#include "probe/python/interpreter.hpp"

namespace memtide::probe {

struct PythonFrame {
    /// A hash of the function's name and file: unlike the code object's address, it cannot go stale.
    std::uint64_t function;
    std::uintptr_t code;
    /// An address in the C frame of the interpreter loop that runs this frame; 0 if the version has none.
    std::uintptr_t anchor;
    std::uint32_t line;
};

/// What a thread's last walk found. Only for exact mode: there, making a code object causes a walk, so one that was
/// running at the last walk cannot have been replaced by another at its address.
struct FrameMemo {
    struct Entry {
        std::uintptr_t code;
        std::int64_t offset;
        std::uint64_t function;
        std::uint32_t line;
        std::uint32_t walk;
    };

    std::uint32_t thread;
    std::uint32_t walk;
    Entry entries[256];
};

/// Walks the calling thread's own frames, innermost first. They cannot change while the thread is in a hook, so this
/// needs no GIL. `memo` may be null.
std::span<PythonFrame> read_python_frames(const Interpreter& python, const void* thread_state, FrameMemo* memo,
                                          std::span<PythonFrame> frames);

/// A hash of where each of those frames is, which costs far less than their names. 0 if there are none.
std::uint64_t fingerprint_python_frames(const Interpreter& python, const void* thread_state);

/// Both write UTF-8, cut to fit, and return its length.
std::size_t copy_function_name(const Interpreter& python, const PythonFrame& frame, std::span<char> text);
std::size_t copy_file_name(const Interpreter& python, const PythonFrame& frame, std::span<char> text);

}  // namespace memtide::probe
