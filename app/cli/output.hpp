#pragma once

#include <functional>

#include "cli/commands.hpp"

namespace memtide::cli {

bool is_standard_output(const OutputArguments& output);

/// Writes what `render` makes to the file, or else to standard output, and returns its length. A name that is taken is
/// refused before the work begins.
std::size_t write_output(const OutputArguments& output,
                         const std::function<std::string(const std::stop_token&)>& render);

}  // namespace memtide::cli
