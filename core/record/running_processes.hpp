#pragma once

#include <string>
#include <vector>

#include "model/units.hpp"

namespace memtide::record {

struct RunningProcess {
    Pid pid;
    Pid parent;
    /// With the pid, it tells a process from an earlier one.
    std::int64_t start_ticks = 0;
    std::string command;
    Bytes rss;
    /// "jupyter" for a notebook's kernel, "python", or empty.
    std::string kind;
    /// Its memory is open to this user, so an attach gets the whole ledger.
    bool readable = true;
};

/// What there is to attach to, in order of pid: all but kernel threads and the caller.
std::vector<RunningProcess> running_processes();

}  // namespace memtide::record
