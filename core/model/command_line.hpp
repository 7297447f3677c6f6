#pragma once

#include <span>
#include <string>
#include <vector>

namespace memtide {

struct CommandLine {
    std::vector<std::string> words;
    /// It has a pipe, a redirection, a variable, a wildcard or the like, so `words` is not what a shell would run.
    bool needs_shell = false;
};

/// Splits as a POSIX shell does, with its quotes and backslashes, and runs nothing. Throws Error at an open quote.
CommandLine shell_split(std::string_view line);

/// "train" for `python -u train.py`: safe as part of a file's name.
std::string job_name(std::span<const std::string> command);

/// NAME=value
bool is_assignment(std::string_view word);

}  // namespace memtide
