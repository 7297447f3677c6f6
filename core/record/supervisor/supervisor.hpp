#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "model/run.hpp"
#include "record/progress/pattern.hpp"

namespace memtide::record {

struct RunOptions {
    std::vector<std::string> command;
    std::filesystem::path capture;
    bool replace = false;
    Detail detail = Detail::Sampled;
    bool store_source = true;
    bool find_holders = true;
    bool keep_output = false;
    Patterns patterns;
    /// Holds the probe, and the Python helper under python/.
    std::filesystem::path probe_folder;
    /// Called at most once, with the reason why the capture is not whole.
    std::function<void(const std::string&)> report_failure;
};

/// Turns this process into the job's parent and subreaper, and returns the root's exit code as a shell reports it.
/// Afterwards signals stay blocked, and of the inherited descriptors only standard error is left.
/// Throws LaunchError or Error, but only before the job has started.
int supervise(const RunOptions& options);

}  // namespace memtide::record
