#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/run.hpp"
#include "system/executable.hpp"

namespace memtide::record {

/// The job's environment with what it takes to load the probe and find the recorder. Throws Error if the probe is
/// not in `probe_folder`.
std::vector<std::string> with_probe(std::vector<std::string> environment, const std::filesystem::path& probe_folder,
                                    const system::Executable& program, const std::string& socket_name, Detail detail);

/// The job's environment with what it takes to import the Python helper and to announce steps and marks.
std::vector<std::string> with_marks(std::vector<std::string> environment, const std::filesystem::path& helper_folder,
                                    const std::string& socket_name);

}  // namespace memtide::record
