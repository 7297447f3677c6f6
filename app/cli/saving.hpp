#pragma once

#include <functional>

#include "cli/commands.hpp"

namespace memtide::cli {

/// Has `write` fill an empty file, which takes the output's place only once it is whole. Throws Error.
void save_capture(const OutputArguments& output,
                  const std::function<void(const std::filesystem::path&, const std::stop_token&)>& write);

}  // namespace memtide::cli
