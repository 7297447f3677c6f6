#include <algorithm>

#include "analysis/detectors/detectors.hpp"

namespace memtide::analysis {
namespace {

std::vector<UnexplainedGrowth::Mapping> mappings_that_grew(const DetectorContext& context, const Image& image) {
    constexpr std::size_t most_listed = 4;
    const Listing before = context.capture().listing_at(image.id, ListingKind::Mapping, context.range().from);
    std::vector<UnexplainedGrowth::Mapping> grown;
    for (const ListingEntry& entry :
         context.capture().listing_at(image.id, ListingKind::Mapping, context.range().to).entries) {
        std::int64_t gain = entry.amount;
        for (const ListingEntry& earlier : before.entries) {
            gain -= earlier.start < entry.end && entry.start < earlier.end ? earlier.amount : 0;
        }
        if (gain >= mib / 4) {
            grown.push_back({image.pid, entry, {gain}});
        }
    }
    std::ranges::stable_sort(grown, std::greater{}, &UnexplainedGrowth::Mapping::growth);
    grown.resize(std::min(grown.size(), most_listed));
    return grown;
}

}  // namespace

std::optional<Finding> find_outside_allocators(const DetectorContext& context) {
    using enum UnexplainedGrowth::Where;
    const DetectorContext::Metrics metrics{Metric::MappingsUnseen, Metric::StaticData, Metric::Unexplained};
    const Series curve = context.has_ledger() ? context.ledger(metrics) : Series{};
    const Trend trend = context.trend_of(curve, least_growth);
    if (!trend.grows()) {
        return std::nullopt;
    }
    const auto grown = context.grown_images(metrics);
    const auto holds_most = [&](Metric part) { return floor_slope(context.ledger({part})) > trend.rate / 2; };
    UnexplainedGrowth cause{holds_most(Metric::StaticData)                   ? StaticData
                            : !holds_most(Metric::MappingsUnseen)            ? ClosedProcess
                            : !grown.empty() && !grown.front().image->probed ? MappingsWithoutProbe
                                                                             : UnhookedMappings};
    for (const GrownImage& each : std::span(grown).first(std::min<std::size_t>(grown.size(), 2))) {
        std::ranges::move(mappings_that_grew(context, *each.image), std::back_inserter(cause.mappings));
    }
    Finding finding = context.growth_of(FindingKind::Unexplained, std::move(cause), trend, curve);
    finding.processes = context.shares_of(grown);
    return finding;
}

UnexplainedTrend judge_without_ledger(const DetectorContext& context) {
    using enum UnexplainedGrowth::Where;
    constexpr std::size_t fewest_snapshots = 4;
    const Series unseen = context.beyond_tracemalloc();
    const bool compared = unseen.size() >= fewest_snapshots;
    const Series curve = compared ? unseen : context.footprint();
    const Trend trend = context.trend_of(curve, least_growth);
    const UnexplainedGrowth cause{.where = compared ? BeyondTracemalloc : Footprint,
                                  .has_stacks = !context.scope().tracked().empty()};
    Finding finding = context.growth_of(FindingKind::Unexplained, cause, trend, curve);
    finding.confidence = std::min(finding.confidence, Confidence::Medium);
    finding.processes = trend.grows() ? context.shares_of(context.grown_images({Metric::Rss})) : finding.processes;
    return {trend, std::move(finding)};
}

}  // namespace memtide::analysis
