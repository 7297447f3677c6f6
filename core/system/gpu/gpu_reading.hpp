#pragma once

#include <map>

#include "model/run.hpp"

namespace memtide::system {

struct GpuUse {
    std::optional<std::int64_t> bytes;
    std::optional<std::int64_t> utilisation;
};

struct GpuReading {
    Gpu gpu;
    GpuUse device;
    /// What the driver keeps for itself, beyond what is used.
    std::optional<std::int64_t> reserved;
    /// Nothing if the driver does not tell. In a container these may be the host's pids.
    std::optional<std::map<Pid, GpuUse>> processes;
};

}  // namespace memtide::system
