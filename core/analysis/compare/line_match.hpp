#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace memtide::analysis {

/// A line that had a frame in some stack. Most of a file's lines never do.
struct CodeLine {
    std::string function;
    /// 0 and empty where they are not known.
    int number = 0;
    std::string text;
};

/// For each line of one version of a file, its place among those of the next, if it has one. Both are sorted by
/// function.
std::vector<std::optional<std::size_t>> match_lines(std::span<const CodeLine> before, std::span<const CodeLine> after);

}  // namespace memtide::analysis
