#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/detectors.hpp"
#include "analysis/sites.hpp"
#include "model/quantities.hpp"

namespace memtide::analysis {
namespace {

struct Spike {
    /// From the last point before it to the first after.
    TimeRange range;
    std::int64_t top = 0;
    std::int64_t height = 0;
    /// Only the kernel's high-water mark showed it.
    bool between_polls = false;
};

/// The highest that the curve stands above the higher of its two feet, each within `reach`.
Spike tallest(const Series& curve, Time reach) {
    Spike tallest;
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

void name_sites(const Evidence& evidence, const Spike& spike, Finding& finding) {
    const Series& tracked = evidence.scope().tracked();
    // Blocks are allocated before they are touched, so their spike is the wider one.
    const Time margin = std::max<Time>(std::chrono::milliseconds(300), spike.range.length());
    const auto top = highest_snapshot(evidence.scope(), spike.range);
    if (!top) {
        return;
    }
    const auto foot = [&](TimeRange side) {
        return std::ranges::min_element(points_in(tracked, side), {}, &Point::value)->time;
    };
    const TimeRange range{
        foot({point_at(tracked, spike.range.from - margin).value_or(tracked.front()).time, top->time}),
        foot({top->time, spike.range.to + std::max<Time>(margin, std::chrono::seconds(1))})};
    std::vector<Site> sites = top_sites(evidence.scope(), {.range = range, .sort_by = SortBy::Peak, .top = 100}).sites;
    const auto passed = [](const Site& site) {
        return site.sizes.at_peak - std::max(site.sizes.live, site.sizes.live - site.sizes.growth);
    };
    std::ranges::stable_sort(sites, std::greater{}, passed);
    for (const Site& site : std::span(sites).first(std::min<std::size_t>(sites.size(), 3))) {
        if (passed(site).count > spike.height / 10) {
            const BlamedSite blamed = blame(evidence.capture(), site.heaviest, site.domain);
            finding.site = finding.site.value_or(blamed);
            finding.range = {top->time, top->time};
            finding.evidence.push_back(
                fmt::format("{} held {} at the top.", describe(blamed), format_bytes(passed(site))));
        }
    }
}

}  // namespace

void find_spike(const Evidence& evidence, Findings& findings) {
    const Scope& scope = evidence.scope();
    const TimeRange life = scope.lifetime();
    constexpr std::size_t detail = 1000;
    const Series curve =
        scope.whole_tree() ? scope.footprint(life, detail) : scope.process_series(Metric::Rss, life, detail);
    const Spike spike = tallest(curve, std::max<Time>(std::chrono::milliseconds(1200), life.length() / 50));
    // One that stays well below the job's peak, as imports cause, matters to no limit.
    if (spike.height < std::max(32 * mib, spike.top / 4) || spike.top < highest_point(curve)->max / 10 * 9) {
        return;
    }
    // Nor is the tallest tooth of a curve that is all teeth one.
    if (static_cast<double>(spike.height) < 10 * roughness_of(curve)) {
        return;
    }
    Finding finding{
        .kind = FindingKind::Spike,
        .confidence = Confidence::High,
        .headline = fmt::format("Spike: {} at {}.", format_bytes({spike.height}), format_time(spike.range.from)),
        .range = spike.range,
        .bytes = Bytes{spike.height}};
    name_sites(evidence, spike, finding);
    finding.cause = fmt::format("Memory reached {} for at most {}{}, and fell again.", format_bytes({spike.top}),
                                format_time(spike.range.length()),
                                finding.site ? ", with what " + describe(*finding.site) + " made" : "");
    if (spike.between_polls) {
        finding.evidence.emplace_back("It came and went between two readings; the kernel's high-water mark shows it.");
    }
    if (spike.range.length() > std::chrono::seconds(1)) {
        finding.evidence.emplace_back(
            "It took a while to build up. If it builds up over an epoch, a longer epoch makes it higher.");
    }
    finding.advice =
        "It is given back, but a limit has to allow for it. To lower it, work in smaller pieces or in place.";
    findings.push_back(std::move(finding));
}

}  // namespace memtide::analysis
