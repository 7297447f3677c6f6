#pragma once

#include <span>
#include <vector>

#include "model/run.hpp"

namespace memtide::analysis {

/// A process from fork to exit, through all its execs.
struct Process {
    Pid pid;
    std::optional<Pid> parent_pid;
    /// Its parent's index in the same list, which is always lower than its own.
    std::optional<std::size_t> parent;
    /// Those of its last image.
    std::string command;
    std::string name;
    Time started{};
    std::optional<Time> ended;
    std::optional<Bytes> peak_rss;
    std::string python_version;
    bool probed = false;
    /// Nothing for a launcher, whatever its own environment says.
    std::optional<int> rank;
    std::string host;
    ProcessRole role = ProcessRole::Unknown;
    /// It has run no program of its own, and so began with its parent's pages.
    bool is_fork = false;
    /// Its last.
    ImageId image;
};

/// In order of appearance, so the root comes first.
std::vector<Process> processes_of(std::span<const Image> images);

/// "rank 3", "rank 3 on node7", "node7" or nothing.
std::string whereabouts_of(const Process& process);

/// A worker's role, such as "loader worker"; or its short command; or, for a fork that still has its parent's, its own
/// name or "fork". The first process of a rank has "rank 3: " in front.
std::string label_of(std::span<const Process> processes, const Process& process);

}  // namespace memtide::analysis
