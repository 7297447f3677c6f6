#include "analysis/timeline.hpp"

#include <algorithm>
#include <map>

namespace memtide::analysis {
namespace {

Series job_gpu_use(const Scope& scope, GpuId gpu, std::span<const ImageId> users, TimeRange range, std::size_t points) {
    std::vector<std::pair<Series, Time>> parts;
    for (const Image& image : scope.images()) {
        if (std::ranges::find(users, image.id) != users.end()) {
            parts.emplace_back(scope.capture().series(Metric::GpuProcessUsed, {image.id, gpu}, range, points),
                               image.ended.value_or(Time::max()));
        }
    }
    return sum_of_steps(parts);
}

std::vector<Band> ledger_bands(const Scope& scope, TimeRange range, std::size_t points) {
    // What seldom changes goes at the bottom, where it leaves the shapes above it as they are.
    using enum Category;
    constexpr std::array order{Profiler,   Stacks,        StaticData, Files,  Mappings,   PythonObjects,
                               NativeHeap, AllocatorFree, Copied,     Shared, Unexplained};
    static_assert(order.size() == all_categories.size());
    const Series surveys = scope.ledger(Metric::Footprint, range, points);
    std::vector<Band> bands;
    for (const Category category : order) {
        const Series own = surveys.empty() ? Series{} : scope.ledger(metric_of(category), range, points);
        Band band{category};
        for (const Point& survey : surveys) {
            const auto point = point_at(own, survey.time);
            const std::int64_t bytes =
                point && point->time == survey.time ? std::max<std::int64_t>(point->value, 0) : 0;
            band.points.push_back({survey.time, bytes, bytes, bytes});
        }
        if (highest_point(band.points).value_or(Point{}).max > 0) {
            bands.push_back(std::move(band));
        }
    }
    return bands;
}

}  // namespace

std::vector<Lane> timeline_lanes(const Scope& scope, TimeRange range, std::size_t points) {
    const auto machine = [&](Metric metric, GpuId gpu = {}) {
        return scope.capture().series(metric, {.gpu = gpu}, range, points);
    };
    const auto job = [&](Metric of_tree, Metric of_process) {
        return scope.whole_tree() ? machine(of_tree) : scope.process_series(of_process, range, points);
    };
    std::vector<Lane> lanes{
        {.kind = LaneKind::Memory,
         .curves = {{CurveKind::Footprint, scope.footprint(range, points)},
                    {CurveKind::Tracked, job(Metric::TreeTracked, Metric::Tracked)},
                    {CurveKind::Rss, job(Metric::TreeRss, Metric::Rss)}},
         .bands = ledger_bands(scope, range, points),
         .limit = memory_limit(scope.capture(), range.to)},
        {.kind = LaneKind::Shared,
         .curves = {{CurveKind::Shared, job(Metric::TreeShared, Metric::RssShared)},
                    {CurveKind::DevShm, machine(Metric::ShmUsed)}},
         .limit = shm_limit(scope.capture(), range.to)},
    };

    std::map<GpuId, std::vector<ImageId>> users;
    for (const Subject& subject : scope.capture().subjects(Family::GpuProcess)) {
        users[subject.gpu].push_back(subject.image);
    }
    const bool attributed = !users.empty();
    for (const Gpu& gpu : scope.capture().gpus()) {
        if (!attributed || users.contains(gpu.id)) {
            lanes.push_back({.kind = LaneKind::Gpu,
                             .gpu = gpu,
                             .curves = {{CurveKind::GpuJob, job_gpu_use(scope, gpu.id, users[gpu.id], range, points)},
                                        {CurveKind::GpuDevice, machine(Metric::GpuUsed, gpu.id)}},
                             .limit = gpu_limit(scope.capture(), gpu, range.to)});
        }
    }
    for (Lane& lane : lanes) {
        std::erase_if(lane.curves, [](const Curve& curve) { return curve.points.empty(); });
    }
    return lanes;
}

Series sum_of_steps(std::span<const std::pair<Series, Time>> parts) {
    std::map<Time, Point> changes;
    for (const auto& [series, end] : parts) {
        std::int64_t previous = 0;
        for (const Point& point : series) {
            Point& change = changes[point.time];
            change.value += point.value - previous;
            change.min += point.min - point.value;
            change.max += point.max - point.value;
            previous = point.value;
        }
        if (!series.empty() && end != Time::max()) {
            changes[std::max(end, series.back().time + Time{1})].value -= previous;
        }
    }
    Series sum;
    std::int64_t total = 0;
    for (const auto& [time, change] : changes) {
        total += change.value;
        sum.push_back({time, total, total + change.min, total + change.max});
    }
    return sum;
}

}  // namespace memtide::analysis
