#pragma once

#include <map>
#include <set>

#include "system/proc/address_space.hpp"

// Shared memory from the side of its files: tmpfs, memfd and System V.

namespace memtide::system {

/// A regular file whose pages are memory.
struct MemoryFile {
    FileId id;
    /// As the process sees it; "/memfd:NAME" for a memfd.
    std::string path;
    /// The pages that exist, not its length.
    Bytes size;
    bool unlinked = false;
    std::uint32_t owner = 0;
    /// When it was made or, where the file system does not say, last changed.
    std::chrono::system_clock::time_point born;
};

struct OpenFiles {
    /// The target of each descriptor, such as "socket:[123]" or a path.
    std::vector<std::string> targets;
    std::vector<MemoryFile> memory_files;
};

struct SystemVSegment {
    /// What /proc/PID/maps gives as the inode.
    std::uint64_t id = 0;
    Pid creator;
    Bytes size;
    bool removed = false;
};

/// Knows which file systems are memory. Others are never asked about a file, since a network's may not answer.
class MemoryFileSystems {
public:
    MemoryFileSystems();

    /// Adds the tmpfs mounts that a process sees.
    void learn_from(const Proc& proc, Pid pid);
    bool includes(std::uint64_t device) const { return devices_.contains(device); }

    OpenFiles open_files(const Proc& proc, Pid pid) const;
    /// Nothing unless `path`, taken from `root`, leads to a memory file.
    std::optional<MemoryFile> file_at(const std::string& root, const std::string& path) const;
    /// Also in its folders, up to a limit.
    std::vector<MemoryFile> files_below(const std::string& root, const std::string& folder,
                                        const std::set<FileId>& left_out) const;

private:
    std::set<std::uint64_t> devices_;
    /// Every mount point, and whether it is a tmpfs.
    std::map<std::string, bool, std::less<>> mounts_;

    bool is_in_memory(std::string_view path) const;
};

std::vector<SystemVSegment> system_v_segments();

}  // namespace memtide::system
