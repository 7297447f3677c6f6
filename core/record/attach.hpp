#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "model/units.hpp"

namespace memtide::record {

struct AttachOptions {
    Pid pid;
    std::filesystem::path capture;
    bool replace = false;
    std::optional<Time> duration;
};

/// Records a running tree from outside, in this process, until it has ended, the duration is up or a signal comes.
/// Calls `started` once nothing more can be wrong with the request. Throws Error.
void attach(const AttachOptions& options, const std::function<void()>& started);

/// The command of a running process. Throws Error if there is no such process.
std::string command_of(Pid pid);

}  // namespace memtide::record
