#include <algorithm>

#include "analysis/detectors/detectors.hpp"

namespace memtide::analysis {
namespace {

/// What each worker copied after its first moments, in which any fork copies some megabytes. Leaps do not count.
struct WorkerCopies {
    const Image* image;
    Trend trend;
};

std::optional<WorkerCopies> gradual_copying(const DetectorContext& context, const Image& image) {
    const Series curve = context.series_of(image, {Metric::Copied});
    const Points settled = points_in(curve, {image.started + std::chrono::milliseconds(200), Time::max()});
    if (!image.parent || settled.size() < 3) {
        return std::nullopt;
    }
    const auto top = std::ranges::max_element(settled, {}, &Point::value);
    const auto growth = static_cast<double>(top->value - settled.front().value);
    const auto end = std::ranges::find_if(
        settled, [&](const Point& point) { return static_cast<double>(top->value - point.value) <= growth / 50; });
    if (growth < least_growth || end - settled.begin() < 2) {
        return std::nullopt;
    }
    const TimeRange range{settled.front().time, end->time};
    const double rate = growth / to_seconds(range.length());
    return WorkerCopies{&image, {.shape = Shape::Growing, .range = range, .growth = growth, .rate = rate}};
}

/// Workers that are forked anew each epoch, or that have copied everything, leave the floor flat. Their copies fill the
/// machine all the same, so the generation that copied most counts if that is a good part of the footprint.
std::optional<Trend> largest_generation(const DetectorContext& context, std::vector<GrownImage>& workers) {
    std::vector<WorkerCopies> all;
    for (const Image* image : context.images()) {
        if (const auto copying = gradual_copying(context, *image)) {
            all.push_back(*copying);
        }
    }
    std::optional<Trend> largest;
    for (const WorkerCopies& one : all) {
        Trend sum{.shape = Shape::Growing, .range = one.trend.range};
        std::vector<GrownImage> together;
        for (const WorkerCopies& other : all) {
            if (other.image->started <= sum.range.to && other.image->ended.value_or(Time::max()) >= sum.range.to) {
                sum.growth += other.trend.growth;
                sum.rate += other.trend.rate;
                together.push_back({other.image, other.trend.growth});
            }
        }
        if (!largest || sum.growth > largest->growth) {
            largest = sum;
            workers = std::move(together);
        }
    }
    const auto footprint =
        static_cast<double>(highest_point(context.ledger({Metric::Footprint})).value_or(Point{}).value);
    std::ranges::stable_sort(workers, std::greater{}, &GrownImage::growth);
    return largest && largest->growth >= std::max<double>(32 * mib, footprint / 10) ? largest : std::nullopt;
}

}  // namespace

std::optional<Finding> find_copy_on_write(const DetectorContext& context) {
    if (!context.has_ledger()) {
        return std::nullopt;
    }
    const Series curve = context.ledger({Metric::Copied});
    // Workers go on finding pages of the interpreter's own to touch for a good while.
    const Trend floor = context.trend_of(curve, 2 * least_growth);
    std::vector<GrownImage> workers;
    const auto generation = largest_generation(context, workers);
    const bool steady = floor.grows() && (!generation || floor.growth > generation->growth / 2);
    if (!steady && !generation) {
        return std::nullopt;
    }
    workers = steady ? context.grown_images({Metric::Copied}) : workers;
    const Trend& trend = steady ? floor : *generation;
    const Series python = context.ledger({Metric::PythonObjects});
    const bool objects = static_cast<double>(highest_point(python).value_or(Point{}).value) *
                             static_cast<double>(std::max<std::size_t>(workers.size(), 1)) >
                         trend.growth;
    Finding finding = context.growth_of(FindingKind::CopyOnWrite, Copying{!steady, objects}, trend,
                                        steady ? Points(curve) : Points{});
    finding.range = steady ? finding.range : trend.range;
    finding.began = steady ? finding.began : std::nullopt;
    finding.processes = context.shares_of(workers);
    const Series originals =
        context.ledger({Metric::PythonObjects, Metric::NativeHeap, Metric::AllocatorFree, Metric::Mappings});
    if (finding.forecast &&
        highest_point(originals).value_or(Point{}).value * std::ssize(workers) < finding.forecast->limit.room) {
        finding.forecast.reset();
    }
    return finding;
}

}  // namespace memtide::analysis
