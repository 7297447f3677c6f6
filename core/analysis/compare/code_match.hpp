#pragma once

#include <span>
#include <vector>

#include "model/stack.hpp"

namespace memtide::analysis {

/// The frames of one capture, and the text of their lines where it is known.
struct Code {
    std::vector<Frame> frames;
    std::vector<std::string> sources;
};

/// Numbers that are equal in both captures for the same code.
struct CodeKey {
    /// A source file, or else a library.
    int unit = 0;
    /// Stands for the function too.
    int line = 0;

    bool operator==(const CodeKey&) const = default;
};

/// One key for each frame.
struct CodeMatch {
    std::vector<CodeKey> before;
    std::vector<CodeKey> after;
};

/// Finds the same code again although it lies in another folder or environment, or its lines have moved.
/// docs/compare.md gives the rules.
CodeMatch match_code(const Code& before, const Code& after);

}  // namespace memtide::analysis
