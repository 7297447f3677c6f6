#pragma once

#include <span>
#include <vector>

#include "model/run.hpp"
#include "model/stack.hpp"

// What a Python stack says of what its process is doing. The recorder asks this of the frames that it sees running, and
// the diagnosis of the stacks of allocations.

namespace memtide {

struct ActiveFrame {
    std::string_view function;
    std::string_view file;
    bool is_users = false;
    /// Where the loops around its current line begin, outermost first.
    std::vector<int> loop_lines;
};

struct Phase {
    enum class Kind {
        /// Imports, or a framework's own name for its work, such as validation.
        Named,
        /// A test, a handler, a cell, or a function that the script calls at its top.
        Call,
        /// A function that each pass of the outermost loop calls.
        CallInLoop,
        /// A loop at the top of a script, which has only its line for a name.
        Loop,
    };

    Kind kind = Kind::Named;
    std::string name;
};

/// Both take frames outermost first. Each phase lies within the one before.
std::vector<Phase> phases_of(std::span<const ActiveFrame> frames);
ProcessRole role_of(std::span<const ActiveFrame> frames);

/// Whether it is the function of that name, in a file whose path ends so.
bool is_function(const ActiveFrame& frame, std::string_view file_ending, std::string_view name);

}  // namespace memtide
