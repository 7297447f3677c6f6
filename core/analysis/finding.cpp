#include "analysis/finding.hpp"

#include <algorithm>

namespace memtide::analysis {

std::string_view name_of(FindingKind kind) {
    constexpr std::array names{"leak",
                               "uncollected_cycles",
                               "shared_memory",
                               "copy_on_write",
                               "allocator_retention",
                               "threads",
                               "descriptors",
                               "orphans",
                               "gpu",
                               "unexplained",
                               "oom_kill",
                               "gpu_oom",
                               "filling",
                               "buildup",
                               "spike",
                               "file_cache"};
    static_assert(names.size() == static_cast<std::size_t>(FindingKind::FileCache) + 1);
    return names.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Confidence confidence) {
    return std::array{"low", "medium", "high"}.at(static_cast<std::size_t>(confidence));
}

std::string_view name_of(Timing timing) {
    return std::array{"within_marks", "at_marks", "both"}.at(static_cast<std::size_t>(timing));
}

std::string_view name_of(GpuOutOfMemory::Reason reason) {
    return std::array{"capacity", "leak", "fragmentation", "outside", "neighbour"}.at(static_cast<std::size_t>(reason));
}

std::optional<Bytes> Finding::final_size() const {
    const auto* kept = std::get_if<KeptBlocks>(&cause);
    const auto* pool = std::get_if<GrowingPool>(&cause);
    return kept != nullptr ? kept->final_size : pool != nullptr ? pool->final_size : std::nullopt;
}

std::vector<Pid> Finding::pids() const {
    std::vector<Pid> pids;
    std::ranges::transform(processes, std::back_inserter(pids), &ProcessShare::pid);
    return pids;
}

bool Finding::is_in(Pid pid) const {
    return std::ranges::count(processes, pid, &ProcessShare::pid) > 0;
}

}  // namespace memtide::analysis
