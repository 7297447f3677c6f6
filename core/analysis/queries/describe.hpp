#pragma once

#include <string>

#include "model/ledger.hpp"
#include "model/run.hpp"
#include "model/stack.hpp"

// Words that the report and the window share. They hold text from the capture as it is: pass them through printable().

namespace memtide::analysis {

/// "train.py:18", or the library's name where there is no source file.
std::string short_place(const Frame& frame);
/// "/home/me/train.py:18 in main"
std::string describe(const Frame& frame);

/// A native frame's library, or the package that a Python frame belongs to.
std::string library_of(const Frame& frame);

/// "train.py:18", or the function where there is no line.
std::string short_name(const Frame& frame);
/// What stands for the frame when it is folded away: "torch", "libc", "import".
std::string fold_name(const Frame& frame);

/// "Python objects", "native heap", ...
std::string_view describe(Domain domain);

/// "Python objects", "allocator free", ...
std::string_view describe(Category category);
/// What the category holds, in a line.
std::string_view explain(Category category);

/// "loader worker", "rank", ...
std::string_view describe(ProcessRole role);

/// "exited with 0", "killed by signal 9 (out of memory)", ...
std::string describe_ending(const RunInfo& run);

/// What the footprint is in this capture.
std::string describe_footprint(const RunInfo& run, Device device);

/// The command with the folders of its program and script left out.
std::string short_command(std::string_view command);

}  // namespace memtide::analysis
