#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/detectors.hpp"
#include "analysis/findings/keeper.hpp"
#include "analysis/timeline.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {

void find_gpu_growth(const Evidence& evidence, Findings& findings) {
    const std::vector<Subject> users = evidence.capture().subjects(Family::GpuProcess);
    const Time end = evidence.range().to;
    for (const Gpu& gpu : evidence.capture().gpus()) {
        std::vector<std::pair<Series, Time>> parts;
        std::vector<Grower> growers;
        for (const Image& image : evidence.scope().images()) {
            if (std::ranges::count(users, Subject{image.id, gpu.id}) > 0) {
                const Series& own = parts
                                        .emplace_back(evidence.series_of(image, {Metric::GpuProcessUsed}, gpu.id),
                                                      image.ended.value_or(Time::max()))
                                        .first;
                if (const Trend trend = evidence.trend_of(own, least_growth); trend.grows()) {
                    growers.push_back({&image, trend.growth});
                }
            }
        }
        // Whoever imports the readings of a whole device means them as the job's.
        const bool is_device_log = evidence.scope().run().is_imported() && users.empty();
        const Series of_job = sum_of_steps(parts);
        const Series unlisted = evidence.series(is_device_log ? Metric::GpuUsed : Metric::GpuUnattributed, gpu.id);
        const bool attributed = evidence.trend_of(points_in(of_job, evidence.range()), least_growth).grows();
        const Series& whole = attributed ? of_job : unlisted;
        const Points curve = points_in(whole, evidence.range());
        const Trend trend = evidence.trend_of(curve, least_growth);
        if (!trend.grows()) {
            continue;
        }
        std::ranges::stable_sort(growers, std::greater{}, &Grower::growth);
        Finding finding = evidence.growth_of(FindingKind::Gpu, trend, curve);
        finding.processes = pids_of(growers);
        finding.forecast =
            forecast(gpu_limit(evidence.capture(), gpu, end), end, trend.slowest, trend.fastest, largest_fall(curve));
        finding.cause = fmt::format("Memory grows on GPU {}{}{}.", gpu.id.value - 1,
                                    gpu.name.empty() ? "" : " (" + elide(gpu.name, 40) + ")",
                                    attributed ? ", in " + evidence.who(growers) : "");
        if (!attributed) {
            finding.confidence = Confidence::Low;
            finding.evidence.emplace_back(
                is_device_log
                    ? "No process was named as its user, so this is the whole device, and may be another job's."
                    : "The job uses this device, but the driver does not say how much of it. This is all that no "
                      "process is listed with, and may be another program's.");
        } else if (growers.size() > 1) {
            finding.evidence.push_back("By process: " + evidence.list(growers) + ".");
        }
        const Series allocated = evidence.scope().gpu_use(Metric::GpuProcessAllocated, trend.range, 300, gpu.id);
        finding.evidence.push_back(
            allocated.empty()
                ? "This is what the driver has handed out, which includes a framework's cache of freed blocks."
                : fmt::format("This is what PyTorch has reserved. What tensors hold of it went from {} to {}.",
                              format_bytes({point_at(allocated, trend.range.from).value_or(allocated.front()).value}),
                              format_bytes({point_at(allocated, trend.range.to).value_or(allocated.front()).value})));
        finding.advice =
            "Keep tensor.item() or tensor.detach().cpu() rather than device tensors. In PyTorch, if memory_allocated() "
            "stays flat while "
            "memory_reserved() rises, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.";
        name_keeper(evidence, {}, finding);
        findings.push_back(std::move(finding));
    }
}

}  // namespace memtide::analysis
