#include <algorithm>
#include <cmath>

#include "analysis/detectors/detectors.hpp"
#include "analysis/queries/default_range.hpp"

namespace memtide::analysis {
namespace {

std::int64_t last_value(const DetectorContext& context, Metric metric, Subject subject, Time time) {
    return point_at(context.capture().series(metric, subject, {time, time}, 1), time).value_or(Point{}).value;
}

/// Without files, which others may share and the kernel can drop.
double memory_of(const DetectorContext& context, const Image& image, Time time) {
    const auto value = [&](Metric metric) { return last_value(context, metric, {image.id}, time); };
    const std::int64_t surveyed = value(Metric::Footprint) - value(Metric::Files) - value(Metric::Profiler);
    return static_cast<double>(surveyed > 0 ? surveyed : value(Metric::RssAnon));
}

double total_of(std::span<const GrownImage> grown) {
    double total = 0;
    for (const GrownImage& each : grown) {
        total += each.growth;
    }
    return total;
}

}  // namespace

std::optional<Finding> find_piled_up_children(const DetectorContext& context) {
    constexpr double fewest_children = 4;
    const Series curve = context.scope().whole_tree() ? context.series(Metric::TreeProcesses) : Series{};
    const Trend count = context.trend_of(curve, fewest_children);
    if (!count.grows()) {
        return std::nullopt;
    }
    std::vector<GrownImage> children;
    for (const Image& image : context.scope().images()) {
        if (image.started >= count.range.from && image.parent && image.started <= count.range.to &&
            image.ended.value_or(Time::max()) >= count.range.to) {
            children.push_back({&image, memory_of(context, image, count.range.to)});
        }
    }
    std::ranges::stable_sort(children, std::greater{}, &GrownImage::growth);
    const double held = total_of(children) * std::min(1.0, count.growth / static_cast<double>(children.size()));
    if (children.empty() || held <= 0) {
        return std::nullopt;
    }
    Finding finding = context.growth_of(FindingKind::Orphans, ChildProcesses{.piled_up = true},
                                        at_rate(count, held / to_seconds(count.range.length())), {});
    finding.count = std::llround(count.growth);
    finding.count_rates = context.rates_of(count);
    finding.processes = context.shares_of(children);
    return finding;
}

std::optional<Finding> find_survivors(const DetectorContext& context) {
    // More than a helper that is about to leave by itself, such as multiprocessing's resource tracker.
    constexpr double least_held = 16 * mib;
    const Scope& scope = context.scope();
    if (!scope.whole_tree() || !scope.run().complete || ending_of(scope) == Ending::Open) {
        return std::nullopt;
    }
    const Time end = scope.run().duration;
    std::vector<GrownImage> survivors;
    std::int64_t on_gpus = 0;
    for (const Image& image : scope.images()) {
        // PyTorch's waits two seconds after its last client has gone.
        if (!image.ended && image.name != "torch_shm_manag") {
            survivors.push_back({&image, memory_of(context, image, end)});
            for (const Gpu& gpu : context.capture().gpus()) {
                on_gpus += last_value(context, Metric::GpuProcessUsed, {image.id, gpu.id}, end);
            }
        }
    }
    std::ranges::stable_sort(survivors, std::greater{}, &GrownImage::growth);
    const double held = total_of(survivors);
    if (held < least_held && on_gpus == 0) {
        return std::nullopt;
    }
    return Finding{.kind = FindingKind::Orphans,
                   .confidence = Confidence::High,
                   .cause = ChildProcesses{.survivors = std::ssize(survivors), .on_gpus = {on_gpus}},
                   .range = {end, end},
                   .processes = context.shares_of(survivors),
                   .bytes = Bytes{std::llround(held)},
                   .count = std::ssize(survivors)};
}

}  // namespace memtide::analysis
