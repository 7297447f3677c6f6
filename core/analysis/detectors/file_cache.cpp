#include "analysis/detectors/detectors.hpp"

namespace memtide::analysis {

std::optional<Finding> find_file_cache(const DetectorContext& context) {
    constexpr double least_cache = 16 * mib;
    // RSS, since a process's share of a file moves whenever a stranger maps it.
    for (const GrownImage& each : context.grown_images({Metric::RssFile})) {
        const Series curve = context.series_of(*each.image, {Metric::RssFile});
        if (const Trend trend = context.trend_of(curve, least_cache); trend.grows()) {
            Finding finding = context.growth_of(FindingKind::FileCache, FileCache{true}, trend, curve);
            finding.processes = context.shares_of({&each, 1});
            return finding;
        }
    }
    const Series cache = add(context.series(Metric::CgroupFile), context.series(Metric::CgroupShared), -1);
    const Trend trend = context.trend_of(cache, least_cache);
    const Series moved = context.series(Metric::Transferred);
    // The cgroup may hold other jobs, so this one must have read or written that much.
    if (trend.grows() && !moved.empty() &&
        static_cast<double>(moved.back().value - moved.front().value) > trend.growth / 2) {
        return context.growth_of(FindingKind::FileCache, FileCache{}, trend, cache);
    }
    return std::nullopt;
}

}  // namespace memtide::analysis
