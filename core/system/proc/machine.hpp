#pragma once

#include <vector>
#include "system/proc/cgroup.hpp"

namespace memtide::system {

/// The memory around one process: the host's, its cgroup's, and the /dev/shm that it sees.
class Machine {
public:
    /// `root` stands for "/". MEMTIDE_CGROUP, if set, names the folder of the cgroup to read.
    explicit Machine(Pid pid, std::string root = "");

    /// A sample of the Machine family; its time is left to the caller.
    Sample read() const;

private:
    Pid pid_;
    std::string root_;
    std::optional<Cgroup> cgroup_;
};

std::string host_name();

/// As NAME=value.
std::vector<std::string> own_environment();

}  // namespace memtide::system
