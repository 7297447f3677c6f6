#include <algorithm>

#include "analysis/detectors/detectors.hpp"

namespace memtide::analysis {

std::optional<ThreadGrowth> find_threads(const DetectorContext& context) {
    constexpr double fewest_threads = 8;
    std::vector<GrownImage> grown;
    std::optional<Trend> count;
    Series curve;
    for (const Image* image : context.images()) {
        Series own = context.series_of(*image, {Metric::Threads});
        if (const Trend trend = context.trend_of(own, fewest_threads);
            trend.grows() && trend.range.to > context.range().to - context.range().length() / 2) {
            grown.push_back({image, trend.growth});
            count = count ? at_rate(*count, count->rate + trend.rate) : trend;
            curve = curve.empty() ? std::move(own) : curve;
        }
    }
    std::ranges::stable_sort(grown, std::greater{}, &GrownImage::growth);
    const Series stacks = context.ledger({Metric::Stacks});
    if (count) {
        const ThreadPileUp cause{.names = context.gains_of(*grown.front().image, ListingKind::Threads)};
        ThreadGrowth threads{context.climb_of(FindingKind::Threads, cause, *count, curve),
                             at_rate(*count, std::max(1.0, floor_slope(stacks)))};
        threads.finding.processes = context.shares_of(grown);
        return threads;
    }
    const Trend trend = context.trend_of(stacks, least_growth);
    if (!trend.grows()) {
        return std::nullopt;
    }
    ThreadGrowth threads{context.growth_of(FindingKind::Threads, ThreadPileUp{.count_grows = false}, trend, stacks),
                         trend};
    threads.finding.processes = context.shares_of(context.grown_images({Metric::Stacks}));
    return threads;
}

}  // namespace memtide::analysis
