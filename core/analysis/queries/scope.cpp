#include "analysis/queries/scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/error.hpp"

namespace memtide::analysis {
namespace {

Point level(Time time, std::int64_t value) {
    return {time, value, value, value};
}

}  // namespace

Scope::Scope(const store::CaptureReader& capture, std::vector<Pid> pids)
    : capture_(capture),
      run_(capture.run()),
      pids_(std::move(pids)),
      images_(capture.images()),
      snapshots_(capture.snapshots()) {
    if (whole_tree()) {
        for (const SnapshotInfo& snapshot : snapshots_) {
            tracked_.push_back(level(snapshot.time, snapshot.live.count));
        }
        return;
    }
    for (const Pid pid : pids_) {
        if (std::ranges::count(images_, pid, &Image::pid) == 0) {
            throw Error(fmt::format("no process in this capture has pid {}: leave out --pid to list them", pid.value));
        }
    }
    std::erase_if(images_, [&](const Image& image) { return std::ranges::count(pids_, image.pid) == 0; });
    std::map<Time, std::int64_t> sums;
    for (const Image& image : images_) {
        const Series totals = image.probed ? capture.live_totals(image.id) : Series{};
        for (const SnapshotInfo& snapshot : snapshots_) {
            if (image.probed && snapshot.time >= image.started &&
                snapshot.time <= image.ended.value_or(snapshot.time)) {
                sums[snapshot.time] += point_at(totals, snapshot.time).value_or(Point{}).value;
            }
        }
    }
    for (const auto& [time, bytes] : sums) {
        tracked_.push_back(level(time, bytes));
    }
}

TimeRange Scope::lifetime() const {
    if (whole_tree()) {
        return {Time{}, run_.duration};
    }
    TimeRange life{images_.front().started, images_.front().started};
    for (const Image& image : images_) {
        life = {std::min(life.from, image.started), std::max(life.to, image.ended.value_or(run_.duration))};
    }
    return life;
}

Series Scope::process_series(Metric metric, TimeRange range, std::size_t points, GpuId gpu) const {
    Series joined;
    std::vector<std::pair<Series, Time>> parts;
    for (const Image& image : images_) {
        Series part = capture_.series(metric, {image.id, gpu}, range, points);
        if (pids_.size() > 1) {
            // The sum stands to the end of the last process, as one process's curve does.
            parts.emplace_back(std::move(part),
                               image.ended < lifetime().to ? image.ended.value_or(Time::max()) : Time::max());
        } else {
            joined.insert(joined.end(), part.begin(), part.end());
        }
    }
    return parts.empty() ? joined : sum_of_steps(parts);
}

Series Scope::ledger(Metric metric, TimeRange range, std::size_t points) const {
    if (device().is_gpu) {
        return gpu_ledger(metric, range, points);
    }
    return whole_tree() ? capture_.series(metric, {}, range, points) : process_series(metric, range, points);
}

std::vector<Series> Scope::ledger(std::span<const Metric> metrics, TimeRange range, std::size_t points) const {
    if (whole_tree() && !device().is_gpu) {
        return capture_.series_together(metrics, {}, range, points);
    }
    std::vector<Series> all;
    for (const Metric metric : metrics) {
        all.push_back(ledger(metric, range, points));
    }
    return all;
}

Series Scope::gpu_ledger(Metric metric, TimeRange range, std::size_t points) const {
    metric = metric == Metric::Footprint ? Metric::GpuProcessFootprint : metric;
    return info_of(metric).family == Family::GpuProcess ? gpu_use(metric, range, points, device().gpu) : Series{};
}

Series Scope::footprint(TimeRange range, std::size_t points) const {
    if (device().is_gpu) {
        return gpu_ledger(Metric::Footprint, range, points);
    }
    if (whole_tree()) {
        return capture_.series(Metric::TreeFootprint, {}, range, points);
    }
    if (run_.is_imported()) {
        return process_series(Metric::Rss, range, points);
    }
    if (Series surveyed = ledger(Metric::Footprint, range, points); !surveyed.empty()) {
        return surveyed;
    }
    Series sum = process_series(Metric::Pss, range, points);
    const Series swap = process_series(Metric::SwapPss, range, points);
    for (Point& point : sum) {
        const std::int64_t swapped = point_at(swap, point.time).value_or(Point{}).value;
        point = {point.time, point.value + swapped, point.min + swapped, point.max + swapped};
    }
    return sum;
}

bool Scope::has_allocator(Subject user) const {
    const std::vector<Gpu> gpus = capture_.gpus();
    return std::ranges::any_of(gpus, [&](const Gpu& gpu) {
        return (gpu.id == user.gpu || gpu.uuid.empty()) &&
               !capture_.series(Metric::GpuProcessAllocated, {user.image, gpu.id}, lifetime(), 1).empty();
    });
}

Series Scope::gpu_use(Metric metric, TimeRange range, std::size_t points, GpuId gpu) const {
    Time last_end{};
    for (const Image& image : images_) {
        last_end = std::max(last_end, image.ended.value_or(Time::max()));
    }
    std::vector<std::pair<Series, Time>> parts;
    for (const Subject& user : capture_.subjects(Family::GpuProcess)) {
        const auto image = std::ranges::lower_bound(images_, user.image, {}, &Image::id);
        if (image == images_.end() || image->id != user.image || (gpu && gpu != user.gpu)) {
            continue;
        }
        Series part = capture_.series(metric, user, range, points);
        // Where no allocator was seen into, the driver's figure is all there is.
        const bool is_whole = metric == Metric::GpuProcessFootprint;
        if (part.empty() && (is_whole || metric == Metric::GpuProcessOutside) &&
            ((gpu && is_whole) || !has_allocator(user))) {
            part = capture_.series(Metric::GpuProcessUsed, user, range, points);
        }
        // As on the host, a capture ends on what the last process held.
        parts.emplace_back(std::move(part), image->ended.value_or(last_end) < last_end ? *image->ended : Time::max());
    }
    return sum_of_steps(parts);
}

std::optional<Point> highest_snapshot(const Scope& scope, TimeRange range) {
    const std::span<const Point> snapshots = points_in(scope.tracked(), range);
    const auto highest = highest_point(snapshots);
    if (!highest || scope.device().is_gpu) {
        return highest;
    }
    const Series footprint = scope.footprint(range, 2000);
    const auto resident_at = [&](const Point& point) {
        return point.value >= highest->value - highest->value / 256
                   ? point_at(footprint, point.time).value_or(Point{}).value
                   : 0;
    };
    const Point fullest = *std::ranges::max_element(snapshots, {}, resident_at);
    return resident_at(fullest) - resident_at(*highest) > std::max(8 * mib, highest->value / 16) ? fullest : highest;
}

}  // namespace memtide::analysis
