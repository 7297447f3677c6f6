#include <fmt/core.h>

#include "analysis/findings/detectors.hpp"

namespace memtide::analysis {

void find_file_cache(const Evidence& evidence, Findings& findings) {
    constexpr double least_cache = 16 * mib;
    const auto add_finding = [&](const Trend& trend, const Series& curve, std::string cause,
                                 std::vector<Pid> processes) {
        Finding& finding = findings.emplace_back(evidence.growth_of(FindingKind::FileCache, trend, curve));
        finding.cause = std::move(cause) + " The kernel drops them when it needs the room, so this is no leak.";
        finding.processes = std::move(processes);
        finding.advice =
            "Nothing needs fixing. If a monitor counts these pages, have it watch anonymous memory instead; or drop "
            "them after use, "
            "with madvise(MADV_DONTNEED) and posix_fadvise(POSIX_FADV_DONTNEED).";
    };
    // RSS, since a process's share of a file moves whenever a stranger maps it.
    for (const Grower& grower : evidence.growers({Metric::RssFile})) {
        const Series curve = evidence.series_of(*grower.image, {Metric::RssFile});
        if (const Trend trend = evidence.trend_of(curve, least_cache); trend.grows()) {
            return add_finding(
                trend, curve, fmt::format("RSS rises with pages of mapped files, in {}.", evidence.name(*grower.image)),
                {grower.image->pid});
        }
    }
    const Series cache = add(evidence.series(Metric::CgroupFile), evidence.series(Metric::CgroupShared), -1);
    const Trend trend = evidence.trend_of(cache, least_cache);
    const Series moved = evidence.series(Metric::Transferred);
    // The cgroup may hold other jobs, so this one must have read or written that much.
    if (trend.grows() && !moved.empty() &&
        static_cast<double>(moved.back().value - moved.front().value) > trend.growth / 2) {
        add_finding(trend, cache,
                    "The cgroup's usage rises with cached pages of the files that the job reads or writes.", {});
    }
}

}  // namespace memtide::analysis
