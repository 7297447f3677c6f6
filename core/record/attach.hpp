#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "files/claim.hpp"
#include "model/units.hpp"
#include "record/limits/watcher_process.hpp"
#include "record/omissions.hpp"

namespace memtide::record {

class ModuleLink;

struct AttachOptions {
    Pid pid;
    std::filesystem::path capture;
    files::IfExists if_exists = files::IfExists::Refuse;
    std::optional<Time> duration;
    Omissions omissions;
    std::string own_packages;
    /// If set, the probe is injected from there.
    std::optional<std::filesystem::path> probe_folder;
    /// If set, the root loads the probe itself, and only its descendants are left to inject.
    ModuleLink* module = nullptr;
    WatchOptions watch;
    /// For what the user should know before the recording ends.
    std::function<void(const std::string&)> tell;
};

/// Records a running tree, in this process, until it has ended, the duration is up or a signal comes.
/// Calls `started` once nothing more can be wrong with the request. Returns where the capture is. Throws Error.
std::filesystem::path attach(const AttachOptions& options,
                             const std::function<void(const std::filesystem::path&)>& started);

/// The command of a running process. Throws Error if there is no such process.
std::string command_of(Pid pid);

}  // namespace memtide::record
