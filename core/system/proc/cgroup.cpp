#include "system/proc/cgroup.hpp"

#include <algorithm>
#include <filesystem>

#include "system/proc/kernel_text.hpp"
#include "system/proc/mounts.hpp"
#include "system/proc/proc.hpp"

namespace memtide::system {
namespace {

bool lists_memory(std::string_view names) {
    return std::ranges::count(split(names, ','), "memory") > 0;
}

struct Membership {
    std::string path;
    bool version_2;
};

/// A hybrid host has a version 2 line although memory belongs to version 1.
std::optional<Membership> find_membership(std::string_view text) {
    std::optional<Membership> found;
    for (const std::string_view line : split(text, '\n')) {
        const std::size_t first = line.find(':');
        const std::size_t second = line.find(':', first + 1);
        if (second == std::string_view::npos) {
            continue;
        }
        const std::string_view controllers = line.substr(first + 1, second - first - 1);
        if (lists_memory(controllers) || (controllers.empty() && !found)) {
            found = {std::string(line.substr(second + 1)), controllers.empty()};
        }
    }
    return found;
}

/// Version 1 writes "no limit" as a number near 2^63, and version 2 as "max".
std::optional<std::int64_t> lower_limit(std::optional<std::int64_t> known, std::optional<std::int64_t> other) {
    if (!other || *other >= std::int64_t{1} << 62U) {
        return known;
    }
    return std::min(*other, known.value_or(*other));
}

struct Files {
    const char* limit;
    const char* usage;
    /// Keys of memory.stat.
    const char* cache;
    const char* shared;
};

Files files_of(bool version_2) {
    return version_2 ? Files{"memory.max", "memory.current", "file", "shmem"}
                     : Files{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_cache", "total_shmem"};
}

}  // namespace

std::optional<Cgroup> Cgroup::of(Pid pid, const std::string& root) {
    const auto member = find_membership(read_text(Proc(root).path(pid, "cgroup")).value_or(""));
    for (const Mount& mount : parse_mounts(member ? read_text(root + "/proc/self/mountinfo").value_or("") : "")) {
        if (!(member->version_2 ? mount.type == "cgroup2" : mount.type == "cgroup" && lists_memory(mount.options))) {
            continue;
        }
        // In a container the mount shows only a subtree.
        const auto inside = std::filesystem::path(member->path).lexically_relative(mount.root);
        if (!inside.empty() && *inside.begin() != "..") {
            const std::string point = root + mount.point;
            return Cgroup(point, inside == "." ? point : point + "/" + inside.string(), member->version_2);
        }
    }
    return std::nullopt;
}

Cgroup Cgroup::at(const std::string& folder) {
    const std::string absolute = std::filesystem::weakly_canonical(std::filesystem::absolute(folder));
    const bool version_2 = !read_text(absolute + "/memory.usage_in_bytes");
    std::filesystem::path top = absolute;
    while (top.parent_path().has_relative_path() && read_text(top.parent_path() / files_of(version_2).usage)) {
        top = top.parent_path();
    }
    return {top, absolute, version_2};
}

std::string Cgroup::text(const char* name) const {
    return read_text(folder_ + "/" + name).value_or("");
}

void Cgroup::read(Sample& sample) const {
    version_2_ ? read_version_2(sample) : read_version_1(sample);
    read_limit(sample);
}

/// Slurm limits a job's cgroup, and gives each task a leaf of its own. A limit counts against all that is beneath it.
void Cgroup::read_limit(Sample& sample) const {
    const Files files = files_of(version_2_);
    std::int64_t used = 0;
    for (std::string folder = folder_; folder.size() >= mount_.size(); folder.resize(folder.rfind('/'))) {
        const auto read = [&](const char* name) { return read_text(folder + "/" + name).value_or(""); };
        auto limit = lower_limit({}, leading_number(read(files.limit)));
        const std::string stat = limit || folder == folder_ || !version_2_ ? read("memory.stat") : "";
        // In a container, version 1 also tells of the limits above what is mounted.
        limit = lower_limit(limit, field(stat, "hierarchical_memory_limit"));
        if (const auto usage = limit || folder == folder_ ? leading_number(read(files.usage)) : std::nullopt) {
            // The cache includes shared memory, which cannot be dropped.
            used = *usage - field(stat, files.cache).value_or(0) + field(stat, files.shared).value_or(0);
        }
        if (const auto room = sample.get(Metric::CgroupRoom); limit && (!room || *limit - used < *room)) {
            sample.set(Metric::CgroupLimit, limit);
            sample.set(Metric::CgroupRoom, *limit - used);
        }
    }
}

void Cgroup::read_version_1(Sample& sample) const {
    const std::string stat = text("memory.stat");
    const auto usage = leading_number(text("memory.usage_in_bytes"));
    sample.set(Metric::CgroupUsage, usage);
    sample.set(Metric::CgroupAnon, field(stat, "total_rss"));
    sample.set(Metric::CgroupFile, field(stat, "total_cache"));
    sample.set(Metric::CgroupShared, field(stat, "total_shmem"));
    sample.set(Metric::CgroupInactiveFile, field(stat, "total_inactive_file"));
    sample.set(Metric::CgroupSwap, field(stat, "total_swap"));
    sample.set(Metric::CgroupOomKills, field(text("memory.oom_control"), "oom_kill"));
}

void Cgroup::read_version_2(Sample& sample) const {
    const std::string stat = text("memory.stat");
    const std::string pressure = text("memory.pressure");
    sample.set(Metric::CgroupUsage, leading_number(text("memory.current")));
    sample.set(Metric::CgroupAnon, field(stat, "anon"));
    sample.set(Metric::CgroupFile, field(stat, "file"));
    sample.set(Metric::CgroupShared, field(stat, "shmem"));
    sample.set(Metric::CgroupInactiveFile, field(stat, "inactive_file"));
    sample.set(Metric::CgroupSwap, leading_number(text("memory.swap.current")));
    sample.set(Metric::CgroupOomKills, field(text("memory.events"), "oom_kill"));
    sample.set(Metric::CgroupPressureSome, pressure_total(pressure, "some"));
    sample.set(Metric::CgroupPressureFull, pressure_total(pressure, "full"));
}

}  // namespace memtide::system
