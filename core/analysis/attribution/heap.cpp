#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/attribution/attribution.hpp"
#include "analysis/attribution/kept_blocks.hpp"
#include "model/component.hpp"

namespace memtide::analysis {
namespace {

Bytes bytes_of(const Trend& trend) {
    return {std::llround(trend.growth)};
}

/// Samples give the lines, and the resident size gives the exact sum. What that gains beyond the blocks is holes, if
/// the allocator's free memory shows them, and they go to the leaks of the processes that have them.
std::vector<HeapShare> share_out(const DetectorContext& context, std::span<const LeakGroup> groups,
                                 const HeapTrends& heap, double others_rate) {
    std::vector<HeapShare> shares(groups.size());
    double rate = 0;
    double variance = 0;
    for (const LeakGroup& group : groups) {
        rate += group.rate();
        for (const LeakPart& part : group.parts) {
            variance += std::pow(part.rate() * part.site->trend.error / part.site->trend.growth, 2);
        }
    }
    const double error = std::sqrt(variance);
    const double beyond = heap.resident.rate - others_rate - rate;
    if (groups.empty() || !heap.resident.grows()) {
        return shares;
    }
    const double seconds = to_seconds(groups.front().parts.front().site->trend.range.length());
    if (!heap.free.grows() || beyond <= 3 * error || beyond * seconds < least_growth) {
        // Both measure the same rate, so each counts by its precision.
        const double resident_error = heap.resident.rate * heap.resident.error / heap.resident.growth;
        const double weight = variance / (variance + resident_error * resident_error);
        const bool corrects = std::abs(beyond) <= 3 * error && error > rate / 20;
        std::ranges::fill(shares, HeapShare{corrects ? 1 + weight * beyond / rate : 1});
        return shares;
    }
    const std::vector<GrownImage> with_holes = context.grown_images({Metric::AllocatorFree});
    std::vector<double> weights;
    for (const LeakGroup& group : groups) {
        const bool has_holes = with_holes.empty() || std::ranges::any_of(group.images(), [&](const GrownImage& each) {
                                   return std::ranges::count(with_holes, each.image, &GrownImage::image) > 0;
                               });
        weights.push_back(has_holes ? group.rate() : 0);
    }
    const double sum = std::reduce(weights.begin(), weights.end());
    for (std::size_t index = 0; index < groups.size() && sum > 0; ++index) {
        shares[index].holes =
            std::min(beyond, heap.free.rate) * weights[index] / sum * groups[index].bytes() / groups[index].rate();
    }
    return shares;
}

/// Returns the rate that the findings answer for.
double attribute_leaks(const DetectorContext& context, const JudgedSites& sites, const HeapTrends& heap,
                       const GrownContainers& containers, double others_rate, Findings& findings) {
    constexpr std::size_t most_sites = 24;
    std::vector<const JudgedSite*> growing;
    for (const JudgedSite& site : sites.growing) {
        if (!site.is_pool && growing.size() < most_sites) {
            growing.push_back(&site);
        }
    }
    if (sites.scattered && (!growing.empty() || sites.scattered->trend.growth >= 2 * least_growth)) {
        growing.push_back(&*sites.scattered);
    }
    std::vector<LeakGroup> groups = group_leaks(context, growing, containers);
    std::erase_if(groups, [](const LeakGroup& group) { return group.bytes() < least_growth * 3 / 4; });
    double rate = 0;
    for (const LeakGroup& group : groups) {
        rate += group.rate();
    }
    // Data that is converted, or that replaces what was there before an injection, takes no more room.
    if (heap.draining_rate > rate * 3 / 4) {
        return 0;
    }
    const bool may_be_replacing = context.scope().run().was_injected() && heap.draining_rate > rate / 4;
    std::vector<HeapShare> shares = share_out(context, groups, heap, others_rate);
    double explained = 0;
    for (std::size_t index = 0; index < groups.size(); ++index) {
        shares[index] = may_be_replacing ? HeapShare{1 - heap.draining_rate / rate, 0, true} : shares[index];
        if (groups[index].bytes() * shares[index].factor >= least_growth) {
            const Finding& finding =
                findings.emplace_back(finding_of(context, groups[index], shares[index], containers));
            explained += groups[index].rate() * static_cast<double>(finding.bytes->count) / groups[index].bytes();
        }
    }
    return explained;
}

/// A collector lets its heap grow to about twice the live data before it needs more, so less than that proves nothing.
void attribute_managed_heap(const DetectorContext& context, const ManagedHeap& heap, Attribution& attribution) {
    if (heap.trend.shape < Shape::Unclear) {
        return;
    }
    Finding finding = context.growth_of(FindingKind::Leak,
                                        GrowingPool{.runtime = heap.runtime, .final_size = heap.bound}, heap.trend, {});
    finding.confidence = Confidence::Medium;
    finding.processes = {{heap.image->pid, context.name(*heap.image), *finding.bytes}};
    if (heap.bound) {
        apply_bound(memory_limit(context.capture(), context.range().to),
                    *heap.bound - heap.size_at_start - *finding.bytes, finding);
    }
    if (!finding.is_growth() || (heap.trend.grows() && finding.bytes > std::max(heap.size_at_start, Bytes{64 * mib}))) {
        attribution.findings.push_back(std::move(finding));
    } else if (finding.bytes->count > heap.size_at_start.count / 4) {
        attribution.doubts.push_back({.why = Doubt::Why::ManagedHeap,
                                      .bytes = *finding.bytes,
                                      .range = heap.trend.range,
                                      .runtime = heap.runtime});
    }
}

/// Returns the rate of all pools.
double attribute_pools(const DetectorContext& context, const JudgedSites& sites, const GrownContainers& containers,
                       Attribution& attribution) {
    const std::vector<ManagedHeap> managed = judge_managed_heaps(context);
    for (const ManagedHeap& heap : managed) {
        attribute_managed_heap(context, heap, attribution);
    }
    double rate = 0;
    for (const JudgedSite& site : sites.growing) {
        rate += site.is_pool ? site.trend.rate : 0;
        if (!site.is_pool || site.trend.growth < 2 * least_growth) {
            continue;
        }
        const JudgedSite* pool = &site;
        const std::vector<GrownImage> images = GrowthByImage(context, context.range(), {&pool, 1}).of(site.stacks);
        if (!images.empty() && std::ranges::count(managed, images.front().image, &ManagedHeap::image) > 0) {
            continue;
        }
        const BlamedSite mapper = context.site_of(site.stacks.front().stack);
        Finding& finding = attribution.findings.emplace_back(context.growth_of(
            FindingKind::Leak, GrowingPool{component_of(mapper.frames.front())}, site.trend, context.footprint()));
        // What the pool has freed cannot be told from what is live in it.
        finding.confidence = Confidence::Medium;
        finding.processes = context.shares_of(images);
        finding.holder =
            containers.holder_of({.frames = {mapper.frames.front()}, .pids = finding.pids(), .rate = site.trend.rate});
    }
    return rate;
}

void attribute_buildups(const DetectorContext& context, const JudgedSites& sites, const GrownContainers& containers,
                        Findings& findings) {
    const auto is_of = [](std::span<const StackId> stacks, const JudgedSite& site) {
        return std::ranges::count(stacks, site.stacks.front().stack) > 0;
    };
    auto garbage = find_collected_garbage(context);
    if (garbage &&
        std::ranges::any_of(sites.growing, [&](const JudgedSite& site) { return is_of(garbage->stacks, site); })) {
        garbage.reset();
    }
    std::vector<const JudgedSite*> buildups;
    for (const JudgedSite& site : sites.buildups) {
        if (!garbage || !is_of(garbage->stacks, site)) {
            buildups.push_back(&site);
        }
    }
    std::ranges::move(findings_of_buildups(context, buildups, containers), std::back_inserter(findings));
    if (garbage) {
        findings.push_back(std::move(garbage->finding));
    }
}

/// A site that stopped only because the whole job did has not been shown to level off.
bool stopped_with_the_job(const DetectorContext& context, const Trend& trend) {
    const TimeRange rest{trend.range.to + trend.range.length() / 16, context.range().to};
    if (rest.length() <= Time{} || rest.length() > trend.range.length() || context.pace().steps_in(rest)) {
        return false;
    }
    const auto pace_of = [&](TimeRange range) {
        double allocated = 0;
        for (const Amount& amount : context.capture().allocated_in(range, context.all_images())) {
            allocated += static_cast<double>(amount.bytes);
        }
        return allocated / to_seconds(range.length());
    };
    return pace_of(rest) < pace_of(trend.range) / 16;
}

void doubt_sites(const DetectorContext& context, const JudgedSites& sites, std::vector<Doubt>& doubts) {
    const auto add = [&](const JudgedSite& site, Doubt::Why why) {
        doubts.push_back({why, bytes_of(site.trend), site.trend.range,
                          site.is_pool ? std::nullopt : std::optional(context.site_of(site.stacks.front().stack))});
    };
    for (const JudgedSite& site : sites.unclear) {
        if (!site.is_pool || site.trend.growth >= 4 * least_growth) {
            add(site, Doubt::Why::Pace);
        }
    }
    if (!sites.levelled_off.empty() && stopped_with_the_job(context, sites.levelled_off.front().trend)) {
        add(sites.levelled_off.front(), Doubt::Why::Idle);
    }
}

}  // namespace

void attribute_heap(const DetectorContext& context, const JudgedSites& sites, Attribution& attribution) {
    const HeapTrends heap = judge_heap(context, sites);
    const GrownContainers containers(context);
    Findings& findings = attribution.findings;
    double explained = context.scope().device().is_gpu ? 0 : attribute_pools(context, sites, containers, attribution);
    if (heap.untraced.grows()) {
        Finding& finding = findings.emplace_back(describe_untraced_heap(context, heap.untraced));
        const auto processes = static_cast<double>(std::max<std::size_t>(finding.processes.size(), 1));
        finding.holder = containers.holder_of({.pids = finding.pids(), .rate = heap.untraced.rate / processes});
        explained += heap.untraced.rate;
    } else if (heap.untraced.shape == Shape::Unclear && heap.untraced.growth >= 2 * least_growth) {
        attribution.doubts.push_back({.bytes = bytes_of(heap.untraced), .range = heap.untraced.range});
    }
    explained += attribute_leaks(context, sites, heap, containers, explained, findings);
    attribute_buildups(context, sites, containers, findings);
    doubt_sites(context, sites, attribution.doubts);
    if (const auto peaks = find_rising_peaks(context)) {
        attribution.doubts.push_back({Doubt::Why::Peaks, bytes_of(peaks->trend), peaks->trend.range,
                                      peaks->stack ? std::optional(context.site_of(*peaks->stack)) : std::nullopt});
    }

    if (heap.free.grows() && heap.resident.grows() && heap.resident.rate > explained) {
        const Trend retained = at_rate(heap.resident, std::min(heap.resident.rate - explained, heap.free.rate));
        // What a buildup has freed stays with the allocator for the next round, and so do the holes between its blocks.
        double of_buildups = 0;
        for (const JudgedSite& site : sites.buildups) {
            of_buildups += site.trend.growth;
        }
        // An allocator that takes memory in advance splits one rise in two, and the trend may be of the later part.
        const double risen = retained.growth * std::clamp(heap.rise_of_free / heap.free.growth, 1.0, 3.0);
        if (risen - 2 * of_buildups >= heap.least_retention && retained.rate > explained / 4) {
            findings.push_back(describe_retention(context, retained));
        }
    }
}

}  // namespace memtide::analysis
