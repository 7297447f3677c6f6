#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/metric.hpp"

namespace memtide::system {

/// 65,000 mappings, the usual limit, come to about 60 MB of smaps.
constexpr std::size_t longest_listing = 1U << 27U;

struct ProcessStat {
    std::string name;
    /// Every thread has exited. A process whose main thread alone is gone is still alive.
    bool dead = false;
    bool stopped = false;
    /// Its memory is closed to this user, as that of a setuid program is.
    bool privileged = false;
    Pid parent;
    Pid group;
    Pid session;
    std::int64_t start_ticks = 0;
    /// Changes with each exec. 0 without permission, and while an exec or exit is under way.
    std::uint64_t stack_start = 0;
    std::int64_t minor_faults = 0;
    std::int64_t major_faults = 0;
    Time user_time{};
    Time system_time{};
    /// Of a process that has died of one, and has yet to be reaped.
    std::optional<int> fatal_signal;
    /// Where its main thread is running, or waiting to run. Nothing if that is asleep.
    std::optional<int> core;
};

struct PssReading {
    /// Of the Pss family.
    Sample sample;
    /// From the same walk, so that later changes can be measured against them.
    std::int64_t rss = 0;
    std::int64_t rss_anon = 0;
};

/// A process's memory, resident or swapped, other than the pages of files.
struct HeldMemory {
    Bytes now;
    /// Nothing if the kernel keeps no high-water mark.
    std::optional<Bytes> peak;
};

/// What a process has moved with read, write and their like.
struct Transfers {
    Bytes read;
    Bytes written;
    /// The part of `written` that is bound for a disk.
    Bytes stored;
};

/// /proc, or a copy of it under `root`. Whatever has gone or is denied comes back empty.
class Proc {
public:
    explicit Proc(const std::string& root = "") : folder_(root + "/proc") {}

    /// False under gVisor, which shows no page tables, counts a shared page in full in each PSS, and hides where a
    /// stack starts.
    bool shows_pages() const;
    /// False in a container with a pid namespace of its own.
    bool shows_host_pids() const;

    std::vector<Pid> pids() const;
    std::optional<ProcessStat> stat(Pid pid) const;
    /// The process that a thread id belongs to.
    std::optional<Pid> thread_group(Pid thread) const;
    /// A sample of the Process family; its subject and time are left to the caller.
    std::optional<Sample> counters(Pid pid, const ProcessStat& stat) const;
    /// Walks the process's page tables, which takes milliseconds per GiB and can delay it.
    std::optional<PssReading> pss(Pid pid) const;

    std::optional<Bytes> resident_anonymous(Pid pid) const;
    std::optional<HeldMemory> held_memory(Pid pid) const;
    std::int64_t thread_count(Pid pid) const;
    /// Before Linux 5.9 the mode of seccomp stands for the count. Filters belong to threads.
    std::int64_t seccomp_filters(Pid thread) const;
    /// The soft limit. Nothing if there is none.
    std::optional<std::int64_t> descriptor_limit(Pid pid) const;
    /// Includes the children that it has waited for.
    std::optional<Transfers> transfers(Pid pid) const;
    /// Of at most `limit` threads.
    std::vector<std::string> thread_names(Pid pid, std::size_t limit) const;
    /// A thread other than the main one, whose files have no memory once it has exited.
    std::optional<Pid> other_thread(Pid pid) const;

    std::string command(Pid pid) const;
    std::vector<std::string> environment(Pid pid) const;
    /// The target of a link such as "cwd" or "exe".
    std::string link(Pid pid, const char* name) const;
    /// The path that /proc/PID/maps gives for an address.
    std::string mapped_path(Pid pid, std::uint64_t address) const;
    bool maps_mention(Pid pid, std::string_view text) const;

    std::string path(Pid pid, std::string_view name) const;

private:
    /// Whether the kernel has such a file for processes.
    bool has_own(const char* name) const;
    /// Reads through a surviving thread if the main one has exited.
    std::optional<std::string> memory_file(Pid pid, const char* name, std::string_view needed_key) const;
    std::optional<std::int64_t> descriptor_count(Pid pid) const;

    std::string folder_;
};

/// Arguments ended by NULs, as one line for a shell.
std::string command_from_arguments(std::string_view arguments);

}  // namespace memtide::system
