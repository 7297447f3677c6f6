#include <algorithm>

#include "analysis/detectors/detectors.hpp"
#include "analysis/queries/sites.hpp"

namespace memtide::analysis {
namespace {

struct Tooth {
    /// From the last point before it to the first after.
    TimeRange range;
    std::int64_t top = 0;
    std::int64_t height = 0;
    /// Only the kernel's high-water mark showed it.
    bool between_polls = false;
};

/// The highest that the curve stands above the higher of its two feet, each within `reach`.
Tooth tallest(const Series& curve, Time reach) {
    Tooth tallest;
    for (auto top = curve.begin(); top != curve.end(); ++top) {
        const Points before = points_in(curve, {top->time - reach, top->time - Time{1}});
        const Points after = points_in(curve, {top->time, top->time + reach});
        const auto foot = [](Points side) { return std::ranges::min_element(side, {}, &Point::value)->value; };
        if (before.empty() || top->max - foot(after) <= tallest.height || top->max - foot(before) <= tallest.height) {
            continue;
        }
        const std::int64_t height = top->max - std::max(foot(before), foot(after));
        const auto is_low = [&](const Point& point) { return point.value <= top->max - height * 7 / 8; };
        const auto end = std::ranges::find_if(after, is_low);
        // The fall at the end of a job is no spike's far side.
        if (end->value >= foot(before) / 4 * 3) {
            tallest = {{std::find_if(before.rbegin(), before.rend(), is_low)->time, end->time},
                       top->max,
                       height,
                       end->time == top->time && is_low(before.back())};
        }
    }
    return tallest;
}

void name_sites(const DetectorContext& context, const Tooth& spike, Spike& cause, Finding& finding) {
    const Series& tracked = context.scope().tracked();
    // Blocks are allocated before they are touched, so their spike is the wider one.
    const Time margin = std::max<Time>(std::chrono::milliseconds(300), spike.range.length());
    const auto top = highest_snapshot(context.scope(), spike.range);
    if (!top) {
        return;
    }
    const auto foot = [&](TimeRange side) {
        return std::ranges::min_element(points_in(tracked, side), {}, &Point::value)->time;
    };
    const TimeRange range{
        foot({point_at(tracked, spike.range.from - margin).value_or(tracked.front()).time, top->time}),
        foot({top->time, spike.range.to + std::max<Time>(margin, std::chrono::seconds(1))})};
    std::vector<Site> sites = top_sites(context.scope(), {.range = range, .sort_by = SortBy::Peak, .top = 100}).sites;
    const auto passed = [](const Site& site) {
        return site.sizes.at_peak - std::max(site.sizes.live, site.sizes.live - site.sizes.growth);
    };
    std::ranges::stable_sort(sites, std::greater{}, passed);
    for (const Site& site : std::span(sites).first(std::min<std::size_t>(sites.size(), 3))) {
        if (passed(site).count > spike.height / 10) {
            cause.sites.push_back({context.site_of(site.heaviest), passed(site)});
            finding.site = cause.sites.front().site;
            finding.range = {top->time, top->time};
        }
    }
}

}  // namespace

std::optional<Finding> find_spike(const DetectorContext& context) {
    const Scope& scope = context.scope();
    const TimeRange life = scope.lifetime();
    constexpr std::size_t detail = 1000;
    const Series curve =
        scope.whole_tree() ? scope.footprint(life, detail) : scope.process_series(Metric::Rss, life, detail);
    const Tooth spike = tallest(curve, std::max<Time>(std::chrono::milliseconds(1200), life.length() / 50));
    // One that stays well below the job's peak, as imports cause, matters to no limit.
    if (spike.height < std::max(32 * mib, spike.top / 4) || spike.top < highest_point(curve)->max / 10 * 9) {
        return std::nullopt;
    }
    // Nor is the tallest tooth of a curve that is all teeth one.
    if (static_cast<double>(spike.height) < 10 * roughness_of(curve)) {
        return std::nullopt;
    }
    Finding finding{
        .kind = FindingKind::Spike, .confidence = Confidence::High, .range = spike.range, .bytes = Bytes{spike.height}};
    Spike cause{spike.range, {spike.top}, spike.between_polls};
    name_sites(context, spike, cause, finding);
    finding.cause = std::move(cause);
    return finding;
}

}  // namespace memtide::analysis
