#pragma once

#include <span>

#include "cli/commands.hpp"

// What the commands that write a capture share.

namespace memtide::cli {

/// Fills in %h, %r, %p, %t and %%. Any other percent sign stays as it is.
std::string expand_name(std::string_view pattern, std::span<const std::string> environment);

/// Expands %h, %r, %p and %t. The rank comes from the job's environment.
std::filesystem::path capture_path(const OutputArguments& output, std::span<const std::string> command,
                                   std::span<const std::string> environment);

/// The path of a capture that has been written, relative if it was asked for so and that still leads to it.
std::filesystem::path as_asked_for(const std::filesystem::path& written, const std::filesystem::path& asked);

/// A few lines on standard error. Never throws: a summary that fails must not change the job's exit code.
void print_summary(const std::filesystem::path& capture) noexcept;

}  // namespace memtide::cli
