#include <algorithm>

#include "analysis/detectors/detectors.hpp"

namespace memtide::analysis {

Findings find_growth_beside_tensors(const DetectorContext& context) {
    using enum GpuGrowth::Measure;
    Findings findings;
    const std::vector<Gpu> gpus = context.capture().gpus();
    for (const Subject& user : context.capture().subjects(Family::GpuProcess)) {
        const auto image = std::ranges::find(context.all_images(), user.image, &Image::id);
        const auto gpu = std::ranges::find(gpus, user.gpu, &Gpu::id);
        if (image == context.all_images().end() || gpu == gpus.end()) {
            continue;
        }
        const Series whole = context.series_of(*image, {Metric::GpuProcessFootprint}, user.gpu);
        for (const auto& [measure, metric] :
             {std::pair{Stranded, Metric::GpuProcessStranded}, {Outside, Metric::GpuProcessOutside}}) {
            // Kernels are loaded as they are first used, and segments come in steps of 20 MiB.
            constexpr double least = 16 * least_growth;
            const Series curve = context.series_of(*image, {metric}, user.gpu);
            if (const Trend trend = context.trend_of(curve, least);
                trend.grows() && context.trend_of(whole, least).grows()) {
                Finding& finding =
                    findings.emplace_back(context.growth_of(FindingKind::Gpu, GpuGrowth{*gpu, measure}, trend, curve));
                finding.processes = {{image->pid, context.name(*image), *finding.bytes}};
                finding.forecast =
                    forecast(context.room_on(user.gpu), context.range().to, trend.slowest, trend.fastest);
            }
        }
    }
    return findings;
}

Findings find_gpu_growth(const DetectorContext& context) {
    using enum GpuGrowth::Measure;
    Findings findings;
    const std::vector<Subject> users = context.capture().subjects(Family::GpuProcess);
    const Time end = context.range().to;
    for (const Gpu& gpu : context.capture().gpus()) {
        std::vector<std::pair<Series, Time>> parts;
        std::vector<GrownImage> grown;
        for (const Image& image : context.scope().images()) {
            if (std::ranges::count(users, Subject{image.id, gpu.id}) > 0 &&
                !(context.capture().has_gpu_blocks() && context.scope().has_allocator({image.id, gpu.id}))) {
                const Series& own = parts
                                        .emplace_back(context.series_of(image, {Metric::GpuProcessUsed}, gpu.id),
                                                      image.ended.value_or(Time::max()))
                                        .first;
                if (const Trend trend = context.trend_of(own, least_growth); trend.grows()) {
                    grown.push_back({&image, trend.growth});
                }
            }
        }
        // Whoever imports the readings of a whole device means them as the job's.
        const bool is_device_log = context.scope().run().is_imported() && users.empty();
        const Series of_job = sum_of_steps(parts);
        // The tensors of an allocator that is seen into would be found a second time.
        const bool is_seen = parts.empty() && std::ranges::count(users, gpu.id, &Subject::gpu) > 0;
        const Series unlisted =
            is_seen ? Series{} : context.series(is_device_log ? Metric::GpuUsed : Metric::GpuUnattributed, gpu.id);
        const bool attributed = context.trend_of(points_in(of_job, context.range()), least_growth).grows();
        const Series& whole = attributed ? of_job : unlisted;
        const Points curve = points_in(whole, context.range());
        const Trend trend = context.trend_of(curve, least_growth);
        if (!trend.grows()) {
            continue;
        }
        std::ranges::stable_sort(grown, std::greater{}, &GrownImage::growth);
        GpuGrowth cause{gpu, attributed ? OfJob : is_device_log ? WholeDevice : Unattributed};
        if (const Series allocated = context.scope().gpu_use(Metric::GpuProcessAllocated, trend.range, 300, gpu.id);
            !allocated.empty()) {
            const auto at = [&](Time time) {
                return Bytes{point_at(allocated, time).value_or(allocated.front()).value};
            };
            cause.allocated = {at(trend.range.from), at(trend.range.to)};
        }
        Finding& finding = findings.emplace_back(context.growth_of(FindingKind::Gpu, cause, trend, curve));
        finding.confidence = attributed ? finding.confidence : Confidence::Low;
        finding.processes = context.shares_of(grown);
        finding.forecast =
            forecast(gpu_limit(context.capture(), gpu, end), end, trend.slowest, trend.fastest, largest_fall(curve));
    }
    return findings;
}

}  // namespace memtide::analysis
