#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/detectors.hpp"

namespace memtide::analysis {
namespace {

/// What each worker copied after its first moments, in which any fork copies some megabytes. Leaps do not count.
struct Copying {
    const Image* image;
    Trend trend;
};

std::optional<Copying> gradual_copying(const Evidence& evidence, const Image& image) {
    const Series curve = evidence.series_of(image, {Metric::Copied});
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
    return Copying{&image, {.shape = Shape::Growing, .range = range, .growth = growth, .rate = rate}};
}

/// Workers that are forked anew each epoch, or that have copied everything, leave the floor flat. Their copies fill the
/// machine all the same, so the generation that copied most counts if that is a good part of the footprint.
std::optional<Trend> largest_generation(const Evidence& evidence, std::vector<Grower>& workers) {
    std::vector<Copying> all;
    for (const Image* image : evidence.images()) {
        if (const auto copying = gradual_copying(evidence, *image)) {
            all.push_back(*copying);
        }
    }
    std::optional<Trend> largest;
    for (const Copying& one : all) {
        Trend sum{.shape = Shape::Growing, .range = one.trend.range};
        std::vector<Grower> together;
        for (const Copying& other : all) {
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
        static_cast<double>(highest_point(evidence.ledger({Metric::Footprint})).value_or(Point{}).value);
    std::ranges::stable_sort(workers, std::greater{}, &Grower::growth);
    return largest && largest->growth >= std::max<double>(32 * mib, footprint / 10) ? largest : std::nullopt;
}

}  // namespace

void find_copy_on_write(const Evidence& evidence, Findings& findings) {
    if (!evidence.has_ledger()) {
        return;
    }
    const Series curve = evidence.ledger({Metric::Copied});
    // Workers go on finding pages of the interpreter's own to touch for a good while.
    const Trend floor = evidence.trend_of(curve, 2 * least_growth);
    std::vector<Grower> workers;
    const auto generation = largest_generation(evidence, workers);
    const bool steady = floor.grows() && (!generation || floor.growth > generation->growth / 2);
    if (!steady && !generation) {
        return;
    }
    workers = steady ? evidence.growers({Metric::Copied}) : workers;
    Finding finding =
        evidence.growth_of(FindingKind::CopyOnWrite, steady ? floor : *generation, steady ? Points(curve) : Points{});
    finding.processes = pids_of(workers);
    if (!workers.empty()) {
        finding.evidence.push_back("By process: " + evidence.list(workers) + ".");
    }
    finding.evidence.emplace_back(
        steady ? "RSS does not show it, since a copy takes the place of a shared page. It ends at one copy of the data "
                 "for each worker."
               : "It ends when the workers exit or have copied everything, and starts again with each fork.");
    const Series python = evidence.ledger({Metric::PythonObjects});
    const bool objects = static_cast<double>(highest_point(python).value_or(Point{}).value) *
                             static_cast<double>(std::max<std::size_t>(workers.size(), 1)) >
                         static_cast<double>(finding.bytes->count);
    finding.cause = fmt::format(
        "Nothing is allocated: pages inherited by a fork are written to, and so copied, in {}.{}",
        evidence.who(workers), objects ? " Merely reading a Python object writes its reference count." : "");
    finding.advice = objects ? "Keep the data that the workers read in NumPy or Arrow arrays or in tensors (not of "
                               "dtype object), rather than in lists "
                               "and dicts. If it is the collector that touches it, call gc.freeze() before forking. "
                               "Fewer workers make fewer copies."
                             : "Do not write to inherited data in place: work on the part that each worker needs, or "
                               "put the data in shared "
                               "memory before forking. Fewer workers make fewer copies.";
    const Series originals =
        evidence.ledger({Metric::PythonObjects, Metric::NativeHeap, Metric::AllocatorFree, Metric::Mappings});
    if (finding.forecast &&
        highest_point(originals).value_or(Point{}).value * std::ssize(workers) < finding.forecast->limit.room) {
        finding.forecast.reset();
    }
    findings.push_back(std::move(finding));
}

}  // namespace memtide::analysis
