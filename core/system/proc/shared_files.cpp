#include "system/proc/shared_files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <memory>

#include "system/proc/kernel_text.hpp"
#include "system/proc/mounts.hpp"

namespace memtide::system {
namespace {

std::optional<MemoryFile> inspect(const std::string& reachable_path, std::string path, int flags) {
    struct statx status{};
    if (statx(AT_FDCWD, reachable_path.c_str(), flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
        !S_ISREG(status.stx_mode)) {
        return std::nullopt;
    }
    const statx_timestamp born = (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : status.stx_mtime;
    constexpr std::int64_t block = 512;
    return MemoryFile{.id = {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino},
                      .path = std::move(path),
                      .size = {static_cast<std::int64_t>(status.stx_blocks) * block},
                      .unlinked = status.stx_nlink == 0,
                      .owner = status.stx_uid,
                      .born = std::chrono::system_clock::time_point(std::chrono::seconds(born.tv_sec) +
                                                                    std::chrono::nanoseconds(born.tv_nsec))};
}

}  // namespace

MemoryFileSystems::MemoryFileSystems() {
    // memfd, System V and anonymous shared memory are on a mount of the kernel's own.
    const Descriptor example(memfd_create("", MFD_CLOEXEC));
    if (struct stat status{}; fstat(example.get(), &status) == 0) {
        devices_.insert(status.st_dev);
    }
}

void MemoryFileSystems::learn_from(const Proc& proc, Pid pid) {
    for (const Mount& mount : parse_mounts(read_text(proc.path(pid, "mountinfo")).value_or(""))) {
        const bool in_memory = mount.type == "tmpfs";
        mounts_[mount.point] = in_memory;
        if (in_memory) {
            devices_.insert(mount.device);
        }
    }
}

bool MemoryFileSystems::is_in_memory(std::string_view path) const {
    if (path.starts_with("/memfd:")) {
        return true;
    }
    for (; path.starts_with('/'); path = path.substr(0, path.rfind('/'))) {
        if (const auto mount = mounts_.find(path); mount != mounts_.end()) {
            return mount->second;
        }
    }
    return false;
}

OpenFiles MemoryFileSystems::open_files(const Proc& proc, Pid pid) const {
    OpenFiles files;
    for (const int number : numbered_entries(proc.path(pid, "fd")).value_or(std::vector<int>{})) {
        const std::string name = "fd/" + std::to_string(number);
        std::string target = proc.link(pid, name.c_str());
        strip_deleted(target);
        if (auto file = is_in_memory(target) ? inspect(proc.path(pid, name), target, 0) : std::nullopt;
            file && includes(file->id.device)) {
            files.memory_files.push_back(std::move(*file));
        }
        if (!target.empty()) {
            files.targets.push_back(std::move(target));
        }
    }
    return files;
}

std::optional<MemoryFile> MemoryFileSystems::file_at(const std::string& root, const std::string& path) const {
    return is_in_memory(path) ? inspect(root + path, path, AT_SYMLINK_NOFOLLOW) : std::nullopt;
}

std::vector<MemoryFile> MemoryFileSystems::files_below(const std::string& root, const std::string& folder,
                                                       const std::set<FileId>& left_out) const {
    constexpr int most_entries = 100'000;
    std::vector<MemoryFile> files;
    std::vector<std::string> folders{folder};
    for (int count = 0; !folders.empty();) {
        const std::string path = std::move(folders.back());
        folders.pop_back();
        // Only readdir gives a file's inode without a call for each file.
        const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir((root + path).c_str()), closedir);
        struct stat status{};
        if (!listing || fstat(dirfd(listing.get()), &status) != 0) {
            continue;
        }
        while (const dirent* entry = ++count <= most_entries ? readdir(listing.get()) : nullptr) {
            const std::string_view name = entry->d_name;
            if (name == "." || name == ".." || left_out.contains({status.st_dev, entry->d_ino})) {
                continue;
            }
            std::string inner = path + '/' + entry->d_name;
            if (entry->d_type == DT_DIR) {
                folders.push_back(std::move(inner));
            } else if (auto file = file_at(root, inner)) {
                files.push_back(std::move(*file));
            }
        }
    }
    return files;
}

std::vector<SystemVSegment> system_v_segments() {
    enum Column { Id = 1, Rights = 2, Creator = 4, Resident = 14, Swapped = 15 };
    std::vector<SystemVSegment> segments;
    const std::string text = read_text("/proc/sysvipc/shm").value_or("");
    for (const std::string_view line : split(text, '\n')) {
        const auto columns = split(line, ' ');
        const auto number = [&](Column column, int base = 10) {
            return leading_number(columns[column], base).value_or(0);
        };
        if (columns.size() > Swapped && leading_number(columns[Id])) {
            segments.push_back({static_cast<std::uint64_t>(number(Id)), Pid{static_cast<int>(number(Creator))},
                                Bytes{number(Resident) + number(Swapped)}, (number(Rights, 8) & SHM_DEST) != 0});
        }
    }
    return segments;
}

}  // namespace memtide::system
