#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/detectors.hpp"
#include "analysis/steady_range.hpp"
#include "model/quantities.hpp"

namespace memtide::analysis {
namespace {

std::int64_t last_value(const Evidence& evidence, Metric metric, Subject subject, Time time) {
    return point_at(evidence.capture().series(metric, subject, {time, time}, 1), time).value_or(Point{}).value;
}

/// Without files, which others may share and the kernel can drop.
double memory_of(const Evidence& evidence, const Image& image, Time time) {
    const auto value = [&](Metric metric) { return last_value(evidence, metric, {image.id}, time); };
    const std::int64_t surveyed = value(Metric::Footprint) - value(Metric::Files) - value(Metric::Profiler);
    return static_cast<double>(surveyed > 0 ? surveyed : value(Metric::RssAnon));
}

double total_of(std::span<const Grower> growers) {
    double total = 0;
    for (const Grower& grower : growers) {
        total += grower.growth;
    }
    return total;
}

}  // namespace

void find_piled_up_children(Evidence& evidence, Findings& findings) {
    constexpr double fewest_children = 4;
    const Series curve = evidence.scope().whole_tree() ? evidence.series(Metric::TreeProcesses) : Series{};
    const Trend count = evidence.trend_of(curve, fewest_children);
    if (!count.grows()) {
        return;
    }
    std::vector<Grower> children;
    std::vector<const Image*> images;
    for (const Image& image : evidence.scope().images()) {
        if (image.started > count.range.from && image.started <= count.range.to &&
            image.ended.value_or(Time::max()) >= count.range.to) {
            children.push_back({&image, memory_of(evidence, image, count.range.to)});
            images.push_back(&image);
        }
    }
    std::ranges::stable_sort(children, std::greater{}, &Grower::growth);
    const double held = total_of(children) * std::min(1.0, count.growth / static_cast<double>(children.size()));
    if (children.empty() || held <= 0) {
        return;
    }
    Finding finding =
        evidence.growth_of(FindingKind::Orphans, at_rate(count, held / to_seconds(count.range.length())), {});
    finding.count = std::llround(count.growth);
    finding.count_rates = evidence.rates_of(count);
    finding.processes = pids_of(children);
    finding.cause = fmt::format("Child processes are started and left alive: {} more than at {}.",
                                format_count(*finding.count), format_time(count.range.from));
    finding.evidence.push_back("They hold: " + evidence.list(children) + ".");
    finding.advice = "Make one pool, loader or environment and reuse it, or close and join each one when done with it.";
    findings.push_back(std::move(finding));
    evidence.set_aside(images);
}

void find_survivors(const Evidence& evidence, Findings& findings) {
    // More than a helper that is about to leave by itself, such as multiprocessing's resource tracker.
    constexpr double least_held = 16 * mib;
    const Scope& scope = evidence.scope();
    if (!scope.whole_tree() || !scope.run().complete || ending_of(scope) == Ending::Open) {
        return;
    }
    const Time end = scope.run().duration;
    std::vector<Grower> survivors;
    std::int64_t on_gpus = 0;
    for (const Image& image : scope.images()) {
        // PyTorch's waits two seconds after its last client has gone.
        if (!image.ended && image.name != "torch_shm_manag") {
            survivors.push_back({&image, memory_of(evidence, image, end)});
            for (const Gpu& gpu : evidence.capture().gpus()) {
                on_gpus += last_value(evidence, Metric::GpuProcessUsed, {image.id, gpu.id}, end);
            }
        }
    }
    std::ranges::stable_sort(survivors, std::greater{}, &Grower::growth);
    const double held = total_of(survivors);
    if (held < least_held && on_gpus == 0) {
        return;
    }
    const auto piled_up = std::ranges::find(findings, FindingKind::Orphans, &Finding::kind);
    if (piled_up != findings.end()) {
        piled_up->evidence.push_back(fmt::format("{} were still running when the job had ended.", survivors.size()));
        return;
    }
    std::string pids;
    for (const Grower& survivor : std::span(survivors).first(std::min<std::size_t>(survivors.size(), 16))) {
        pids += fmt::format(" {}", survivor.image->pid.value);
    }
    findings.push_back(
        {.kind = FindingKind::Orphans,
         .confidence = Confidence::High,
         .headline = fmt::format("Orphans: {} of RAM{}.", size_of(held),
                                 on_gpus > 0 ? " and " + format_bytes({on_gpus}) + " of GPU memory" : ""),
         .cause = fmt::format("The job ended and left {} running.", evidence.who(survivors)),
         .evidence = {"They hold: " + evidence.list(survivors) + "."},
         .advice = fmt::format("If they are still there (ps -p{0}), end them. In the job, join or terminate its "
                               "children before it exits; "
                               "prctl(PR_SET_PDEATHSIG) in a child also covers a kill.",
                               pids),
         .range = {end, end},
         .processes = pids_of(survivors),
         .bytes = Bytes{std::llround(held)},
         .count = std::ssize(survivors)});
}

}  // namespace memtide::analysis
