#pragma once

#include <span>

#include "cli/commands.hpp"

// What `run` and `attach` share.

namespace memtide::cli {

std::filesystem::path capture_path(const OutputArguments& output, std::span<const std::string> command);

/// A few lines on standard error. Never throws: a summary that fails must not change the job's exit code.
void print_summary(const std::filesystem::path& capture) noexcept;

}  // namespace memtide::cli
