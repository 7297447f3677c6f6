#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "files/claim.hpp"
#include "model/run.hpp"
#include "record/limits/watcher_process.hpp"
#include "record/omissions.hpp"
#include "record/progress/pattern.hpp"

namespace memtide::record {

struct RunOptions {
    std::vector<std::string> command;
    std::filesystem::path capture;
    files::IfExists if_exists = files::IfExists::Refuse;
    Detail detail = Detail::Sampled;
    Omissions omissions;
    std::string own_packages;
    bool keep_output = false;
    Patterns patterns;
    WatchOptions watch;
    /// Holds the probe, and the Python helper under python/.
    std::filesystem::path probe_folder;
    /// Called at most once, with the reason why the capture is not whole.
    std::function<void(const std::string&)> report_failure;
};

struct RunResult {
    Exit exit;
    std::filesystem::path capture;
};

/// Turns this process into the job's parent and subreaper, and returns when the root has exited.
/// Afterwards signals stay blocked, and of the inherited descriptors only standard error is left.
/// Throws LaunchError or Error, but only before the job has started.
RunResult supervise(const RunOptions& options);

/// Dies of the signal that the job died of, since a shell ends a loop only then, and otherwise returns its exit code.
int end_as_job_did(const Exit& exit);

}  // namespace memtide::record
