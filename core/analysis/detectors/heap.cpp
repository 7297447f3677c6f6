#include <algorithm>
#include <cmath>

#include "analysis/detectors/detectors.hpp"
#include "analysis/queries/sites.hpp"

namespace memtide::analysis {
namespace {

/// At each point, the highest that the curve is nearby. A burst uses free memory up for a moment.
Series between_bursts(const Series& curve) {
    Series highs = curve;
    for (Point& point : highs) {
        const Time reach = span_of(curve) / 24;
        point.value =
            std::ranges::max(points_in(curve, {point.time - reach, point.time + reach}), {}, &Point::value).value;
    }
    return highs;
}

double rise_in(const Series& curve, TimeRange range) {
    const Points points = points_in(curve, range);
    return points.empty() ? 0 : static_cast<double>(points.back().value - points.front().value);
}

/// Holes are left by the blocks that come and go most.
std::vector<Retention::Turnover> turnover_in(const DetectorContext& context, const Finding& finding) {
    const std::vector<Pid> pids = finding.pids();
    const Scope process(context.capture(), pids.empty() ? pids : std::vector{pids.front()});
    std::vector<Retention::Turnover> turnover;
    for (const Site& site :
         top_sites(process, {.range = finding.range, .sort_by = SortBy::Allocated, .top = 5}).sites) {
        const Bytes average{site.sizes.allocated.count / std::max<std::int64_t>(site.sizes.allocated_blocks, 1)};
        if (2 * site.sizes.allocated.count >= finding.bytes->count && average.count >= 16 * kib) {
            turnover.push_back({site.place, site.sizes.allocated, average});
        }
    }
    return turnover;
}

}  // namespace

HeapTrends judge_heap(const DetectorContext& context, const JudgedSites& sites) {
    using enum Metric;
    const Points within = points_in(context.scope().tracked(), context.range());
    const Series tracked(within.begin(), within.end());
    const auto size = static_cast<double>(highest_point(context.footprint()).value_or(Point{}).max);
    // Holes come in proportion to the churn and to the job, until blocks are so large that each is mapped for itself.
    HeapTrends heap{.least_retention =
                        std::max({2 * least_growth, 3 * sites.error,
                                  std::min<double>(std::max(largest_fall(tracked) / 2, size / 16), 32 * mib)})};
    if (!sites.growing_curve.empty()) {
        const Series before_attach = context.ledger({BeforeAttach});
        Series rest = add(add(tracked, sites.growing_curve, -1), before_attach);
        std::erase_if(rest, [&](const Point& point) {
            return !before_attach.empty() && point.time < before_attach.front().time;
        });
        const Trend draining = context.trend_of(negated(std::move(rest)), least_growth / 2);
        heap.draining_rate = draining.shape >= Shape::Unclear ? draining.rate : 0;
    }
    if (!context.has_ledger()) {
        return heap;
    }
    const Series live =
        add(context.ledger({PythonObjects, NativeHeap, Mappings, BeforeAttach}), context.ledger({MappingsUnseen}), -1);
    const Series free = context.ledger({AllocatorFree});
    heap.resident = context.trend_of(add(live, free), least_growth);
    const Series kept = between_bursts(free);
    heap.free = context.trend_of(kept, least_growth);
    heap.rise_of_free = rise_in(kept, context.range());
    // Where the two curves are nearly the same, a second test could only disagree with the first by chance.
    if (const double share = heap.resident.grows() ? rise_in(kept, heap.resident.range) / heap.resident.growth : 0;
        share > 0.75 && !heap.free.grows()) {
        heap.free = at_rate(heap.resident, share * heap.resident.rate);
    }

    std::vector<std::pair<Series, Time>> untraced;
    for (const Image* image : context.images()) {
        if (context.series_of(*image, {AllocatorFree}).empty()) {
            untraced.emplace_back(context.series_of(*image, {PythonObjects, NativeHeap}),
                                  image->ended.value_or(Time::max()));
        }
    }
    const Series sum = free.empty() ? live : sum_of_steps(untraced);
    heap.untraced = context.trend_of(points_in(sum, context.range()), least_growth);
    return heap;
}

Finding describe_retention(const DetectorContext& context, const Trend& retained) {
    using enum Retention::Allocator;
    auto grown = context.grown_images({Metric::AllocatorFree});
    if (grown.empty()) {
        // Each burst uses the free memory up for a moment, so its floor need not rise.
        grown = context.grown_images({Metric::AllocatorFree, Metric::NativeHeap, Metric::PythonObjects});
    }
    const auto holds_most = [&](Metric part) {
        return floor_slope(between_bursts(context.ledger({part}))) > retained.rate / 2;
    };
    const Listing replacement =
        grown.empty() ? Listing{}
                      : context.capture().listing_at(grown.front().image->id, ListingKind::Allocator, Time::max());
    const Series free = between_bursts(context.ledger({Metric::AllocatorFree}));
    Retention retention{.allocator = holds_most(Metric::FreeInPython)         ? Python
                                     : holds_most(Metric::FreeInInnerHeaps)   ? InnerHeap
                                     : !replacement.entries.empty()           ? Replacement
                                     : holds_most(Metric::FreeInThreadArenas) ? ThreadArenas
                                                                              : Glibc,
                        .free_at_end = {free.empty() ? 0 : free.back().value}};
    if (retention.allocator == Replacement) {
        retention.name = replacement.entries.front().name;
    } else if (retention.allocator == InnerHeap) {
        const auto inner =
            std::ranges::find_if(context.stacks(), [](const auto& stack) { return !stack.heap.empty(); });
        retention.name = inner != context.stacks().end() ? inner->heap : "Arrow";
    }
    Finding finding = context.growth_of(FindingKind::AllocatorRetention, {}, retained, context.footprint());
    finding.processes = context.shares_of(grown);
    if (retention.allocator == Glibc) {
        retention.turnover = turnover_in(context, finding);
    }
    finding.cause = std::move(retention);
    return finding;
}

Finding describe_untraced_heap(const DetectorContext& context, const Trend& untraced) {
    using enum UntracedHeap::Why;
    const RunInfo& run = context.scope().run();
    auto grown = context.grown_images({Metric::PythonObjects, Metric::NativeHeap});
    std::erase_if(grown, [&](const GrownImage& each) {
        return !context.series_of(*each.image, {Metric::AllocatorFree}).empty();
    });
    const auto slope_of = [&](Metric metric) {
        return floor_slope(grown.empty() ? context.ledger({metric})
                                         : context.series_of(*grown.front().image, {metric}));
    };
    const UntracedHeap cause{run.detail != Detail::Counters ? NoProbe
                             : run.attached                 ? PlainAttach
                                                            : NoStacks,
                             slope_of(Metric::PythonObjects) > slope_of(Metric::NativeHeap)};
    Finding finding = context.growth_of(FindingKind::Leak, cause, untraced, context.footprint());
    finding.confidence = Confidence::Low;
    finding.processes = context.shares_of(grown);
    return finding;
}

}  // namespace memtide::analysis
