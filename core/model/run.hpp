#pragma once

#include <array>
#include <optional>
#include <string>

#include "model/units.hpp"

namespace memtide {

enum class Detail { Counters, Sampled, Exact };

constexpr std::string_view name_of(Detail detail) {
    return detail == Detail::Counters ? "counters" : detail == Detail::Exact ? "exact" : "sampled";
}

/// How the root process ended. All is unknown after an attach, since only a parent learns it.
struct Exit {
    std::optional<int> code;
    std::optional<int> signal;
    std::optional<bool> oom;
};

struct RunInfo {
    std::string command;
    std::string directory;
    std::string host;
    std::string memtide_version;
    /// The allocator's environment variables, as NAME=value lines. No other part of the environment is kept.
    std::string allocator_settings;
    std::int64_t started_unix_us = 0;
    bool attached = false;
    Detail detail = Detail::Sampled;
    Time duration{};
    /// False while recording, and for good if the recorder was cut off.
    bool complete = false;
    Exit exit;
    /// The kinds of file that it was imported from. Empty if memtide recorded it.
    std::string imported_from;
    /// What stands for the footprint in an import, or under a kernel without PSS, such as "RSS".
    std::string measure;
    /// False if the input had only an order. Its readings are then one second apart.
    bool timed = true;
    /// How many recordings it was merged from.
    int recordings = 1;
    /// The installed packages that count as the user's code, with spaces between them.
    std::string own_packages;

    bool is_imported() const { return !imported_from.empty(); }
    bool was_injected() const { return attached && detail != Detail::Counters; }
};

/// What a process does for its job. The numbers are stored in captures, but for the last.
enum class ProcessRole {
    Unknown = 0,
    LoaderWorker = 1,
    PoolWorker = 2,
    ServerWorker = 3,
    /// Any other child that runs the job's own code.
    Worker = 4,
    Rank = 5,
    Helper = 6,
    Main
};

constexpr std::string_view name_of(ProcessRole role) {
    return std::array{"other", "loader_worker", "pool_worker", "server_worker", "worker", "rank", "helper", "main"}.at(
        static_cast<std::size_t>(role));
}

/// One of several that take tasks or requests from their parent.
constexpr bool is_worker(ProcessRole role) {
    return role >= ProcessRole::LoaderWorker && role <= ProcessRole::ServerWorker;
}

struct Image {
    ImageId id;
    Pid pid;
    std::optional<Pid> parent_pid;
    /// The parent's image when this process was first seen, if the parent belongs to the job.
    ImageId parent;
    /// The image that this one replaced by exec.
    ImageId replaces;
    int exec_count = 0;
    /// Clock ticks since boot; with the pid it identifies a process on its host.
    std::optional<std::int64_t> start_ticks;
    std::string command;
    /// The kernel's short name, which workers often set to tell themselves from their parent.
    std::string name;
    Time started{};
    std::optional<Time> ended;
    std::optional<Bytes> peak_rss;
    bool probed = false;
    std::string python_version;
    /// As its launcher gave it in the environment.
    std::optional<int> rank;
    /// Only in a capture that was merged from several hosts.
    std::string host;
    /// As its Python frames showed it.
    ProcessRole role = ProcessRole::Unknown;
};

struct Gpu {
    GpuId id;
    std::string uuid;
    std::string name;
    std::optional<Bytes> total;
};

}  // namespace memtide
