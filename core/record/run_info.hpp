#pragma once

#include <span>

#include "model/run.hpp"

namespace memtide::record {

/// Describes a recording that starts now. Of the job's environment only the allocators' settings are kept.
RunInfo describe_run(std::string command, std::string directory, std::span<const std::string> environment);

}  // namespace memtide::record
