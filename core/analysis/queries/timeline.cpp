#include "analysis/queries/timeline.hpp"

#include <algorithm>
#include <map>

#include "analysis/queries/bands.hpp"

namespace memtide::analysis {
namespace {

class LaneReader {
public:
    LaneReader(const Scope& scope, const LaneRequest& request) : scope_(scope), request_(request) {}

    std::vector<Lane> read(LaneKind kind) const {
        using enum Metric;
        switch (kind) {
            case LaneKind::Memory:
                if (scope_.device().is_gpu) {
                    return {memory_on_gpus()};
                }
                return {{.kind = kind,
                         .curves = {total()},
                         .bands = memory_bands(scope_, request_),
                         .limit = memory_limit(scope_.capture(), request_.range.to)}};
            case LaneKind::Shared:
                return {{.kind = kind,
                         .curves = {{CurveKind::Shared, of_job(TreeShared, RssShared)},
                                    {CurveKind::DevShm, of_machine(ShmUsed)}},
                         .limit = shm_limit(scope_.capture(), request_.range.to)}};
            case LaneKind::Swap:
                return {{.kind = kind, .curves = {{CurveKind::Swap, of_job(TreeSwap, Swap)}}}};
            case LaneKind::Threads:
                return {{.kind = kind, .curves = {{CurveKind::Threads, summed(Threads, longest_lived())}}}};
            case LaneKind::Descriptors:
                return {{.kind = kind, .curves = {{CurveKind::Descriptors, summed(Descriptors, longest_lived())}}}};
            case LaneKind::Gpu:
            case LaneKind::GpuBusy:
                break;
        }
        return gpu_lanes(kind);
    }

private:
    /// An import may have only snapshots.
    Curve total() const {
        Series footprint = scope_.footprint(request_.range, request_.points);
        return footprint.empty() ? Curve{CurveKind::Tracked, of_job(Metric::TreeTracked, Metric::Tracked)}
                                 : Curve{CurveKind::Footprint, std::move(footprint)};
    }

    Lane memory_on_gpus() const {
        Lane lane{.curves = {{CurveKind::GpuJob, scope_.footprint(request_.range, request_.points)}},
                  .bands = memory_bands(scope_, request_),
                  .is_of_gpus = true};
        std::vector<Gpu> gpus = scope_.capture().gpus();
        const std::vector<Subject> uses = scope_.capture().subjects(Family::GpuProcess);
        std::erase_if(gpus, [&](const Gpu& gpu) {
            return !scope_.device().includes(gpu.id) || std::ranges::count(uses, gpu.id, &Subject::gpu) == 0;
        });
        if (gpus.size() == 1) {
            lane.gpu = gpus.front();
            lane.limit = gpu_limit(scope_.capture(), lane.gpu, request_.range.to);
        }
        return lane;
    }

    Series of_machine(Metric metric, GpuId gpu = {}) const {
        return scope_.capture().series(metric, {.gpu = gpu}, request_.range, request_.points);
    }

    Series of_job(Metric of_tree, Metric of_process) const {
        return scope_.whole_tree() ? of_machine(of_tree)
                                   : scope_.process_series(of_process, request_.range, request_.points);
    }

    Series summed(Metric metric, std::span<const Image> images) const {
        std::vector<std::pair<Series, Time>> parts;
        for (const Image& image : images) {
            parts.emplace_back(scope_.capture().series(metric, {image.id}, request_.range, request_.points),
                               image.ended.value_or(Time::max()));
        }
        return sum_of_steps(parts);
    }

    /// Each image is a query of its own, and a shell script has thousands.
    std::vector<Image> longest_lived() const {
        constexpr std::size_t most_images = 128;
        std::vector<Image> images = scope_.images();
        std::ranges::stable_sort(images, std::greater{}, [&](const Image& image) {
            return image.ended.value_or(scope_.run().duration) - image.started;
        });
        images.resize(std::min(images.size(), most_images));
        return images;
    }

    std::vector<Lane> gpu_lanes(LaneKind kind) const {
        const std::vector<Subject> uses = scope_.capture().subjects(Family::GpuProcess);
        std::vector<Lane> lanes;
        for (const Gpu& gpu : scope_.capture().gpus()) {
            if (!uses.empty() && std::ranges::count(uses, gpu.id, &Subject::gpu) == 0) {
                continue;
            }
            Lane& lane = lanes.emplace_back(Lane{kind, gpu});
            if (kind == LaneKind::GpuBusy) {
                lane.curves = {{CurveKind::GpuBusy, of_machine(Metric::GpuUtilisation, gpu.id)}};
                continue;
            }
            const auto of_users = [&](Metric metric) {
                return scope_.gpu_use(metric, request_.range, request_.points, gpu.id);
            };
            lane.curves = {{CurveKind::GpuJob, of_users(Metric::GpuProcessFootprint)},
                           {CurveKind::GpuAllocated, of_users(Metric::GpuProcessAllocated)},
                           {CurveKind::GpuDevice, of_machine(Metric::GpuUsed, gpu.id)}};
            lane.limit = gpu_limit(scope_.capture(), gpu, request_.range.to);
        }
        return lanes;
    }

    const Scope& scope_;
    const LaneRequest& request_;
};

std::int64_t height_of(std::span<const Point> points) {
    return highest_point(points).value_or(Point{}).max;
}

bool has_content(const Scope& scope, const Lane& lane) {
    const TimeRange life = scope.lifetime();
    const Series& first = lane.curves.front().points;
    switch (lane.kind) {
        case LaneKind::Shared:
            return std::max(height_of(first), height_of(scope.ledger(Metric::Shared, life, 50))) >= mib;
        case LaneKind::Threads:
        case LaneKind::Descriptors: {
            // Every job has some, and gains them as it starts.
            constexpr std::int64_t least_swing = 8;
            const auto middle = points_in(first, {life.from + life.length() / 3, life.to - life.length() / 6});
            return !middle.empty() &&
                   height_of(middle) - std::ranges::min(middle, {}, &Point::value).value >= least_swing;
        }
        default:
            return std::ranges::any_of(lane.curves, [](const Curve& curve) { return height_of(curve.points) > 0; });
    }
}

}  // namespace

std::vector<Lane> lanes_of_kind(const Scope& scope, const LaneRequest& request, LaneKind kind) {
    std::vector<Lane> lanes = LaneReader(scope, request).read(kind);
    for (Lane& lane : lanes) {
        std::erase_if(lane.curves, [](const Curve& curve) { return curve.points.empty(); });
    }
    return lanes;
}

std::vector<Lane> timeline_lanes(const Scope& scope, const LaneRequest& request) {
    std::set<LaneKind> kinds = request.kinds;
    kinds.insert(LaneKind::Memory);
    std::vector<Lane> lanes;
    for (const LaneKind kind : kinds) {
        std::ranges::move(lanes_of_kind(scope, request, kind), std::back_inserter(lanes));
    }
    return lanes;
}

std::set<LaneKind> lanes_with_content(const Scope& scope) {
    using enum LaneKind;
    const LaneRequest whole{scope.lifetime(), 50};
    std::set<LaneKind> kinds{Memory};
    for (const LaneKind kind :
         scope.device().is_gpu ? std::vector{GpuBusy} : std::vector{Shared, Gpu, GpuBusy, Swap, Threads, Descriptors}) {
        if (std::ranges::any_of(LaneReader(scope, whole).read(kind),
                                [&](const Lane& lane) { return has_content(scope, lane); })) {
            kinds.insert(kind);
        }
    }
    return kinds;
}

}  // namespace memtide::analysis
