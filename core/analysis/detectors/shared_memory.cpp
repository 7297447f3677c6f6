#include <algorithm>
#include <cmath>

#include "analysis/detectors/detectors.hpp"
#include "analysis/queries/ledger.hpp"

namespace memtide::analysis {
namespace {

/// Segments that were made alike and are kept alike.
struct Kind {
    const SegmentRow* example = nullptr;
    std::int64_t count = 0;
    Bytes size;
};

/// The kind that holds most of what is new in the range, or else most of all.
Kind commonest(std::span<const SegmentRow> rows, Time since) {
    std::map<std::tuple<bool, SegmentKind, std::string, bool>, Kind> kinds;
    for (const SegmentRow& row : rows) {
        const std::string& name = row.segment.name;
        const bool used = !row.mapped_by.empty() || !row.held_by.empty();
        Kind& kind = kinds[{row.segment.appeared > since, row.segment.kind,
                            name.substr(0, name.find_first_of("_-.0123456789", name.rfind('/') + 1)), used}];
        kind = {kind.example != nullptr ? kind.example : &row, kind.count + 1, kind.size + row.segment.size};
    }
    const auto weight = [](const auto& entry) { return entry.second.size.count * (std::get<0>(entry.first) ? 4 : 1); };
    return kinds.empty() ? Kind{} : std::ranges::max_element(kinds, {}, weight)->second;
}

KeptSegments describe_segments(const DetectorContext& context, const Trend& trend) {
    const std::vector<SegmentRow> rows = segments_at(context.scope(), context.range().to);
    const Kind kind = commonest(rows, trend.range.from);
    KeptSegments cause{.count = kind.count};
    if (kind.example != nullptr) {
        cause.example = *kind.example;
        const auto creator = std::ranges::find(context.scope().images(), kind.example->segment.creator, &Image::id);
        cause.creator =
            creator != context.scope().images().end() ? std::optional(context.name(*creator)) : std::nullopt;
    }
    for (const SegmentRow& row : rows) {
        cause.guessed += row.creator || row.segment.preexisting ? Bytes{} : row.segment.size;
    }
    cause.guessed = static_cast<double>(cause.guessed.count) > trend.growth / 10 ? cause.guessed : Bytes{};
    return cause;
}

}  // namespace

std::optional<Finding> find_shared_memory(const DetectorContext& context, const JudgedSites& sites) {
    const bool surveyed = context.has_ledger();
    const Series curve = surveyed                       ? context.ledger({Metric::Shared})
                         : context.scope().whole_tree() ? context.series(Metric::TreeShared)
                                                        : Series{};
    const Trend trend = context.trend_of(curve, least_growth);
    if (!trend.grows()) {
        return std::nullopt;
    }
    KeptSegments cause = describe_segments(context, trend);
    Finding finding = context.growth_of(FindingKind::SharedMemory, {}, trend, curve);
    const auto grown = context.grown_images({surveyed ? Metric::Shared : Metric::RssShared});
    finding.confidence = cause.guessed > Bytes{} ? Confidence::Low : finding.confidence;
    finding.processes = context.shares_of(grown);
    if (!sites.growing_shared.empty()) {
        finding.site = context.site_of(sites.growing_shared.front().stacks.front().stack);
    }
    const Time end = context.range().to;
    if (const Trend count = context.trend_of(context.ledger({Metric::Segments}), 4); count.grows()) {
        finding.count = std::llround(count.growth);
        finding.count_rates = context.rates_of(count);
    }

    std::vector<std::optional<Forecast>> forecasts{finding.forecast};
    if (!cause.example || cause.example->segment.name.starts_with("/dev/shm/")) {
        forecasts.push_back(
            forecast(shm_limit(context.capture(), end), end, trend.slowest, trend.fastest, largest_fall(curve)));
    }
    if (cause.example && !cause.example->held_by.empty() && !grown.empty()) {
        const Image& most_grown = *grown.front().image;
        const Trend held = context.trend_of(context.series_of(most_grown, {Metric::Descriptors}), 4);
        forecasts.push_back(
            forecast(descriptor_limit(context.capture(), most_grown.id, end), end, held.slowest, held.fastest));
    }
    for (const auto& each : forecasts) {
        finding.forecast = sooner(finding.forecast, each);
    }
    for (const auto& each : std::span(forecasts).subspan(1)) {
        if (each && each->limit.kind != finding.forecast->limit.kind) {
            cause.later_limits.push_back(*each);
        }
    }
    finding.cause = std::move(cause);
    return finding;
}

}  // namespace memtide::analysis
