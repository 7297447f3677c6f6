#pragma once

#include <filesystem>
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
    bool keep_output = false;
    Patterns patterns;
    /// Holds the probe, and the Python helper under python/.
    std::filesystem::path probe_folder;
};

struct RunOutcome {
    /// As a shell reports it.
    int exit_code = 0;
    /// Why the capture is not whole, if it is not.
    std::optional<std::string> recording_failure;
};

/// Turns this process into the job's parent and subreaper, and returns when the root process has exited. Afterwards
/// signals stay blocked, and of the inherited descriptors only standard error is left.
/// Throws LaunchError or Error, but only before the job has started.
RunOutcome supervise(const RunOptions& options);

}  // namespace memtide::record
