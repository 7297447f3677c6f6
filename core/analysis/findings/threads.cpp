#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/detectors.hpp"
#include "analysis/sites.hpp"
#include "model/quantities.hpp"

namespace memtide::analysis {
namespace {

constexpr double fewest_threads = 8;

/// What each thread holds for as long as it lives is no leak of its own.
bool comes_with_each_thread(const Evidence& evidence, const Finding& other, const Finding& threads) {
    if (other.processes.empty() || std::ranges::count(threads.processes, other.processes.front()) == 0) {
        return false;
    }
    if (other.kind == FindingKind::AllocatorRetention) {
        return floor_slope(evidence.ledger({Metric::FreeInThreadArenas})) > *other.byte_rates.per_second / 2;
    }
    if (other.kind != FindingKind::Leak) {
        return false;
    }
    if (!other.site) {
        return true;
    }
    const auto frames = frames_of(evidence.capture(), other.site->stack);
    const bool in_thread = std::ranges::any_of(frames, [](const StackFrame& each) {
        const std::string& function = each.frame.function;
        return function.ends_with("_bootstrap_inner") || function == "start_thread" ||
               function.find("clone") != std::string::npos;
    });
    return in_thread && other.count <= 4 * *threads.count && 2 * other.count.value_or(0) >= *threads.count;
}

void take_over(const Evidence& evidence, Finding& threads, Trend& memory, Findings& findings) {
    std::erase_if(findings, [&](const Finding& other) {
        if (!comes_with_each_thread(evidence, other, threads)) {
            return false;
        }
        memory = at_rate(memory, memory.rate + *other.byte_rates.per_second);
        threads.site = threads.site ? threads.site : other.site;
        threads.evidence.push_back(fmt::format("{} of heap grew along with them{}.", format_bytes(*other.bytes),
                                               other.site ? ", made at " + describe(*other.site) : ""));
        return true;
    });
}

}  // namespace

void find_threads(const Evidence& evidence, Findings& findings) {
    std::vector<Grower> growers;
    std::optional<Trend> count;
    Series curve;
    for (const Image* image : evidence.images()) {
        Series own = evidence.series_of(*image, {Metric::Threads});
        if (const Trend trend = evidence.trend_of(own, fewest_threads);
            trend.grows() && trend.range.to > evidence.range().to - evidence.range().length() / 2) {
            growers.push_back({image, trend.growth});
            count = count ? at_rate(*count, count->rate + trend.rate) : trend;
            curve = curve.empty() ? std::move(own) : curve;
        }
    }
    std::ranges::stable_sort(growers, std::greater{}, &Grower::growth);
    const Series stacks = evidence.ledger({Metric::Stacks});
    if (!count) {
        if (const Trend trend = evidence.trend_of(stacks, least_growth); trend.grows()) {
            Finding finding = evidence.growth_of(FindingKind::Threads, trend, stacks);
            growers = evidence.growers({Metric::Stacks});
            finding.processes = pids_of(growers);
            finding.cause =
                fmt::format("Stacks grow in {}, though the number of running threads does not.", evidence.who(growers));
            finding.advice =
                "A thread that has ended keeps its stack until it is joined: join or detach each one. Otherwise, look "
                "for recursion that goes ever deeper.";
            findings.push_back(std::move(finding));
        }
        return;
    }
    Finding finding = evidence.climb_of(FindingKind::Threads, *count, curve, "threads");
    finding.processes = pids_of(growers);
    finding.cause = fmt::format("Threads are started and never end, in {}.", evidence.who(growers));
    finding.advice =
        "Make one pool, client or executor and reuse it, or shut each one down; a thread that waits needs something to "
        "tell it to stop.";
    if (const std::string names = describe_gains(evidence, *growers.front().image, ListingKind::Threads);
        !names.empty()) {
        finding.evidence.push_back("By name: " + names + ".");
    }
    Trend memory = at_rate(*count, std::max(1.0, stacks.size() > 1 ? floor_slope(stacks) : 0));
    if (stacks.size() > 1) {
        finding.evidence.push_back(fmt::format("Their stacks took {}.", size_of(memory.growth)));
    }
    take_over(evidence, finding, memory, findings);
    if (findings.empty()) {
        // Each also takes a little of the heap, too little for a finding.
        const Series all =
            evidence.ledger({Metric::Stacks, Metric::PythonObjects, Metric::NativeHeap, Metric::AllocatorFree});
        memory = at_rate(memory, std::max(memory.rate, floor_slope(all)));
    }
    if (memory.rate > 1) {
        const Finding growth = evidence.growth_of(FindingKind::Threads, memory, {});
        finding.bytes = growth.bytes;
        finding.byte_rates = growth.byte_rates;
        finding.forecast = growth.forecast;
    }
    findings.push_back(std::move(finding));
}

}  // namespace memtide::analysis
