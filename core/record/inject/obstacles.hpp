#pragma once

#include <filesystem>

#include "record/inject/injection_request.hpp"

// What can be told without touching the process.

namespace memtide::record {

Outcome find_obstacle(Pid thread);
Outcome find_obstacle_in_thread(Pid thread);
/// For a process that has no probe yet.
Outcome find_obstacle_to_loading(Pid thread, const std::filesystem::path& probe);
/// Why the kernel has refused access.
Outcome explain_refusal(Pid thread);

}  // namespace memtide::record
