#include <algorithm>

#include "analysis/findings/detectors.hpp"

// Three witnesses: the resident size of the allocators' regions is exact but knows no cause; the total of live blocks
// drowns in churn; each site's own curve does not, but is the noisiest in its sampling.

namespace memtide::analysis {
namespace {

/// The sum of the growing sites, less what others gave up.
std::optional<Trend> trend_of_sites(const SiteTrends& sites) {
    if (sites.growing.empty()) {
        return std::nullopt;
    }
    const Trend& largest = sites.growing.front().trend;
    double growth = 0;
    for (const SiteTrend& site : sites.growing) {
        growth += site.trend.rate * to_seconds(std::min(site.trend.range.length() * 5 / 4, largest.range.length()));
    }
    const double rate = growth / to_seconds(largest.range.length()) - sites.shrinking_rate;
    return rate > 0 ? std::optional(at_rate(largest, rate)) : std::nullopt;
}

/// Between the last third and the third before, each taken at the value that `share` of its readings lie below.
double late_change(Points curve, double share) {
    const auto level = [share](Points part) {
        Series sorted(part.begin(), part.end());
        std::ranges::sort(sorted, {}, &Point::value);
        return static_cast<double>(sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size()))].value);
    };
    const std::size_t third = curve.size() / 3;
    return third == 0 ? 0 : level(curve.last(third)) - level(curve.last(2 * third).first(third));
}

/// Under churn, the ends of a total's floor are wherever the readings happened to fall, while a site's are not.
bool can_overrule(const Trend& total, Points curve, const Trend& of_sites) {
    constexpr double doubt_per_roughness = 6;
    return std::abs(total.rate - of_sites.rate) * to_seconds(total.range.length()) >
           doubt_per_roughness * roughness_of(curve);
}

/// Sampling can put a rise of 3 MiB at 4. Where the resident size is quiet and agrees, it has the last word.
bool is_overestimate(const Trend& of_sites, double error, const Trend& resident, Points curve) {
    // More than all that is resident: untouched blocks, which count until a survey has seen them, and surveys slow
    // down.
    if (!resident.grows() && !curve.empty() &&
        of_sites.growth > 2 * static_cast<double>(std::ranges::max(curve, {}, &Point::value).value)) {
        return true;
    }
    if (resident.grows() || resident.threshold > least_growth || curve.empty()) {
        return false;
    }
    const Series floor = floor_of(curve);
    const auto risen = static_cast<double>(floor.back().value - floor.front().value);
    return risen < least_growth && of_sites.growth - risen < 2 * error;
}

std::optional<Trend> less_replacement(const Trend& of_sites, const Trend& resident) {
    if (!resident.grows()) {
        return std::nullopt;
    }
    return resident.rate < of_sites.rate ? at_rate(of_sites, resident.rate) : of_sites;
}

}  // namespace

bool may_be_replacing(const Evidence& evidence, const Trend& of_sites) {
    return evidence.scope().run().was_injected() &&
           -floor_slope(evidence.ledger({Metric::BeforeAttach})) > of_sites.rate / 4;
}

double least_retention(const Evidence& evidence) {
    const Points live = points_in(evidence.scope().tracked(), evidence.range());
    const double churn = largest_fall(live);
    // Churn leaves holes in proportion, until its blocks are so large that each is mapped for itself.
    return std::max({2 * least_growth, 3 * evidence.sites().error, std::min<double>(churn / 2, 32 * mib)});
}

HeapGrowth judge_heap(const Evidence& evidence) {
    using enum Metric;
    const SiteTrends& sites = evidence.sites();
    auto of_sites = trend_of_sites(sites);
    if (!evidence.has_ledger()) {
        return {.live = of_sites && of_sites->growth >= least_growth ? of_sites : std::nullopt};
    }
    const Series live_curve = add(evidence.ledger({PythonObjects, NativeHeap, Mappings, BeforeAttach}),
                                  evidence.ledger({MappingsUnseen}), -1);
    const Series free_curve = evidence.ledger({AllocatorFree});
    const Series resident_curve = add(live_curve, free_curve);
    const Trend resident = evidence.trend_of(resident_curve, least_growth);
    if (of_sites && may_be_replacing(evidence, *of_sites)) {
        of_sites = less_replacement(*of_sites, resident);
    }
    // What is left of two large estimates that nearly cancel, as when data is converted, may be all error.
    if (of_sites && !resident.grows() &&
        (of_sites->growth < least_growth || of_sites->rate < sites.shrinking_rate / 4 ||
         is_overestimate(*of_sites, sites.growing.front().error, resident, resident_curve))) {
        of_sites.reset();
    }

    // As they are between bursts, during which the free memory is briefly live.
    const double late_live = late_change(live_curve, 0.15);
    const double late_free = late_change(free_curve, 0.85);

    // Many sites can each grow by too little to show, and a process without a probe has none.
    HeapGrowth heap{.live = of_sites};
    const Trend total = evidence.trend_of(live_curve, std::max(least_growth, resident.grows() ? 0 : 3 * sites.error));
    const bool total_counts = total.grows() && (of_sites || total.growth > 3 * sites.error || late_live > late_free);
    if (total_counts && (!of_sites || (total.rate > of_sites->rate && can_overrule(total, live_curve, *of_sites) &&
                                       total.range.length() > of_sites->range.length() / 2))) {
        heap.live = total;
        heap.live->beyond_doubt = total.beyond_doubt || (of_sites && of_sites->beyond_doubt);
    }
    if (!resident.grows()) {
        return heap;
    }

    const double live_rate = heap.live ? heap.live->rate : 0;
    const Trend rest = at_rate(resident, resident.rate - live_rate);
    if (rest.rate > live_rate && rest.growth >= least_retention(evidence) && late_free > late_live && late_free > 0) {
        heap.retained = rest;
    } else if (heap.live && std::abs(rest.rate) < live_rate &&
               (resident.scatter < resident.growth / 30 || evidence.trend_of(free_curve, least_growth).grows()) &&
               rest.rate > -live_rate / 3 && can_overrule(resident, resident_curve, *heap.live)) {
        // The holes that a leak pins are part of its cost.
        heap.live = at_rate(*heap.live, resident.rate);
    }
    if (heap.live && heap.live->growth < least_growth && (heap.retained || resident.growth > 3 * heap.live->growth)) {
        heap.live.reset();
    }
    return heap;
}

}  // namespace memtide::analysis
