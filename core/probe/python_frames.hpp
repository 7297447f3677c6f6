#pragma once

#include <span>

#include "probe/interpreter.hpp"

namespace memtide::probe {

struct PythonFrame {
    /// A hash of the function's name and file: unlike the code object's address, it cannot go stale.
    std::uint64_t function;
    std::uintptr_t code;
    /// An address in the C frame of the interpreter loop that runs this frame; 0 if the version has none.
    std::uintptr_t anchor;
    std::uint32_t line;
};

/// Walks the calling thread's own frames, innermost first. They cannot change while the thread is in a hook, so this
/// needs no GIL.
std::span<PythonFrame> read_python_frames(const Interpreter& python, const void* thread_state,
                                          std::span<PythonFrame> frames);

/// Both write UTF-8, cut to fit, and return its length.
std::size_t copy_function_name(const Interpreter& python, const PythonFrame& frame, std::span<char> text);
std::size_t copy_file_name(const Interpreter& python, const PythonFrame& frame, std::span<char> text);

}  // namespace memtide::probe
