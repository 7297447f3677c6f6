#include "analysis/scope.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/error.hpp"

namespace memtide::analysis {
namespace {

Point level(Time time, std::int64_t value) {
    return {time, value, value, value};
}

}  // namespace

Scope::Scope(const store::CaptureReader& capture, std::optional<Pid> pid)
    : capture_(capture),
      run_(capture.run()),
      whole_tree_(!pid),
      images_(capture.images()),
      snapshots_(capture.snapshots()) {
    if (!pid) {
        for (const SnapshotInfo& snapshot : snapshots_) {
            tracked_.push_back(level(snapshot.time, snapshot.live.count));
        }
        return;
    }
    std::erase_if(images_, [&](const Image& image) { return image.pid != *pid; });
    if (images_.empty()) {
        throw Error(fmt::format("no process in this capture has pid {}: leave out --pid to list them", pid->value));
    }
    for (const Image& image : images_) {
        const Series totals = image.probed ? capture.live_totals(image.id) : Series{};
        for (const SnapshotInfo& snapshot : snapshots_) {
            const bool later = tracked_.empty() || snapshot.time > tracked_.back().time;
            if (image.probed && later && snapshot.time >= image.started &&
                snapshot.time <= image.ended.value_or(snapshot.time)) {
                tracked_.push_back(level(snapshot.time, point_at(totals, snapshot.time).value_or(Point{}).value));
            }
        }
    }
}

TimeRange Scope::lifetime() const {
    if (whole_tree_) {
        return {Time{}, run_.duration};
    }
    return {images_.front().started, std::max(images_.front().started, images_.back().ended.value_or(run_.duration))};
}

Series Scope::process_series(Metric metric, TimeRange range, std::size_t points, GpuId gpu) const {
    Series joined;
    for (const Image& image : images_) {
        const Series part = capture_.series(metric, {image.id, gpu}, range, points);
        joined.insert(joined.end(), part.begin(), part.end());
    }
    return joined;
}

Series Scope::ledger(Metric metric, TimeRange range, std::size_t points) const {
    return whole_tree_ ? capture_.series(metric, {}, range, points) : process_series(metric, range, points);
}

Series Scope::footprint(TimeRange range, std::size_t points) const {
    if (whole_tree_) {
        return capture_.series(Metric::TreeFootprint, {}, range, points);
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

std::optional<Point> point_at(const Series& series, Time time) {
    const auto after = std::ranges::upper_bound(series, time, {}, &Point::time);
    return after == series.begin() ? std::nullopt : std::optional(*std::prev(after));
}

std::optional<Point> highest_point(std::span<const Point> series) {
    return series.empty() ? std::nullopt : std::optional(*std::ranges::max_element(series, {}, &Point::max));
}

std::span<const Point> points_in(std::span<const Point> series, TimeRange range) {
    const auto first = std::ranges::lower_bound(series, range.from, {}, &Point::time);
    return {first, std::ranges::upper_bound(first, series.end(), range.to, {}, &Point::time)};
}

}  // namespace memtide::analysis
