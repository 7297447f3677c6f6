#include "analysis/steady_range.hpp"

#include <algorithm>
#include <cmath>

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;
using Points = std::span<const Point>;

Time span_of(Points points) {
    return points.back().time - points.front().time;
}

Points first_part(Points points, Time length) {
    return points_in(points, {points.front().time, points.front().time + length});
}

Points last_part(Points points, Time length) {
    return points_in(points, {points.back().time - length, points.back().time});
}

/// Bytes per second: the slope of the line that the curve rests on at its middle. No spike can tilt it.
double floor_slope(Points points) {
    const auto slope = [](const Point& early, const Point& late) {
        return static_cast<double>(late.value - early.value) / to_seconds(late.time - early.time);
    };
    std::vector<Point> hull;
    for (const Point& point : points) {
        while (hull.size() > 1 && slope(hull[hull.size() - 2], hull.back()) >= slope(hull.back(), point)) {
            hull.pop_back();
        }
        hull.push_back(point);
    }
    const auto late = std::ranges::upper_bound(hull, points.front().time + span_of(points) / 2, {}, &Point::time);
    return late == hull.end() ? 0 : slope(*std::prev(late), *late);
}

/// The largest fall from an earlier height: how big the spikes are that are known to pass.
double largest_fall(Points points) {
    std::int64_t highest = points.front().value;
    std::int64_t fall = 0;
    for (const Point& point : points) {
        highest = std::max(highest, point.value);
        fall = std::max(fall, highest - point.value);
    }
    return static_cast<double>(fall);
}

/// Climbs back up the final descent. Nothing if the curve does not end in one. A dip of up to `wobble` times the
/// height does not stop the climb.
std::optional<Time> top_of_teardown(Points points, double wobble) {
    if (points.empty()) {
        return std::nullopt;
    }
    const Time longest_pause = std::max<Time>(2s, span_of(points) / 50);
    const auto noise = [&](const Point& point) {
        return std::max<std::int64_t>(std::llround(static_cast<double>(point.value) * wobble), mib);
    };
    const Point* top = &points.back();
    for (auto point = points.rbegin(); point != points.rend(); ++point) {
        // A short job can spend most of its time on tear-down; in a longer one, so long a descent is part of the story.
        const bool too_far = points.back().time - point->time > std::max<Time>(2s, span_of(points) / 2);
        if (too_far || top->time - point->time > longest_pause || point->value < top->value - noise(*top)) {
            break;
        }
        top = point->value > top->value ? &*point : top;
    }
    return top == &points.back() ? std::nullopt : std::optional(top->time);
}

/// Imports end at their first long pause, so that a lazy import late in the run does not move the start.
Time end_of_imports(Points imported, const Series& memory) {
    constexpr std::int64_t noticeable = 512 * kib;
    const auto total_at = [&](Time time) { return point_at(memory, time).value_or(Point{}).value; };
    Point last = imported.empty() ? Point{} : imported.front();
    Point previous = last;
    for (const Point& point : imported) {
        if (point.time - last.time > std::max<Time>(1500ms, (last.time - imported.front().time) / 2)) {
            break;
        }
        if (point.value >= last.value + noticeable) {
            // If far more than the imports grew since the point before, the job's own work began in between.
            const bool overtaken = total_at(point.time) - total_at(previous.time) > 4 * (point.value - last.value);
            last = {overtaken ? previous.time : point.time, point.value};
        }
        previous = point;
    }
    return last.time;
}

/// Weighs what ending later would add in real growth against the height above the floor that it would add in spikes.
const Point& last_low_point(Points points, double slope, double passing) {
    constexpr double weight_of_height = 3;
    const double gain_per_second = std::max(slope, passing / 4 / to_seconds(span_of(points)));
    const auto merit = [&](const Point& point) {
        const double seconds = to_seconds(point.time - points.front().time);
        return gain_per_second * seconds - weight_of_height * (static_cast<double>(point.value) - slope * seconds);
    };
    return *std::ranges::max_element(last_part(points, span_of(points) / 2), {}, merit);
}

Time snap_end(Points all, Ending ending) {
    const double passing = largest_fall(all);
    // A final rise beyond any spike seen before is real: narrow the search until it lies inside that rise. Only a job
    // that went on to exit in good order may end on one brief spike, as when it saves its results.
    for (Points points = all; passing > 0 && points.size() > 1; points = last_part(points, span_of(points) / 2)) {
        const double slope = floor_slope(points);
        const Point& low = last_low_point(points, slope, passing);
        const Time rest = all.back().time - low.time;
        const double rise = static_cast<double>(all.back().value - low.value) - slope * to_seconds(rest);
        if (rise <= 1.5 * passing || (ending == Ending::Exited && rest < span_of(all) / 10)) {
            return low.time;
        }
    }
    return all.back().time;
}

/// Where the floor stops rising much faster than it does later on. Zero if it never does.
Time end_of_warm_up(Points points) {
    if (points.empty() || span_of(points) < 3s) {
        return Time{};
    }
    std::vector<double> floor(points.size(), static_cast<double>(points.back().value));
    for (std::size_t index = points.size() - 1; index-- > 0;) {
        floor[index] = std::min(floor[index + 1], static_cast<double>(points[index].value));
    }
    const double later_slope = std::max(0.0, floor_slope(last_part(points, span_of(points) * 2 / 3)));
    const double steep = 3 * later_slope + ((floor.back() - floor.front()) / 2 + mib) / to_seconds(span_of(points));
    const auto gain = [&](std::size_t index) { return floor[index] - steep * to_seconds(points[index].time); };
    std::size_t knee = 0;
    const std::size_t candidates = first_part(points, span_of(points) / 3).size();
    for (std::size_t index = 1; index < candidates; ++index) {
        knee = gain(index) > gain(knee) ? index : knee;
    }
    return knee == 0 ? Time{} : points[knee].time;
}

Time snap_start(Points points) {
    const Points window = first_part(points, span_of(points) / 4);
    const auto lowest = static_cast<double>(std::ranges::min_element(window, {}, &Point::value)->value);
    const double floor = lowest + largest_fall(window) / 20;
    return std::ranges::find_if(window, [&](const Point& point) { return static_cast<double>(point.value) <= floor; })
        ->time;
}

Ending ending_of(const Scope& scope) {
    if (scope.images().empty()) {
        return Ending::Open;
    }
    if (!scope.whole_tree()) {
        return scope.images().back().ended ? Ending::Exited : Ending::Open;
    }
    if (scope.run().exit.signal) {
        return Ending::Killed;
    }
    const Pid root = scope.images().front().pid;
    const bool root_lives =
        std::ranges::any_of(scope.images(), [&](const Image& image) { return image.pid == root && !image.ended; });
    return root_lives ? Ending::Open : Ending::Exited;
}

}  // namespace

TimeRange steady_range(const Curves& curves) {
    Points points = curves.memory;
    const auto range = [&] { return TimeRange{points.front().time, points.back().time}; };
    const auto keep = [&](TimeRange wanted) {
        if (const Points kept = points_in(points, wanted); kept.size() > 1) {
            points = kept;
        }
    };
    if (curves.ending != Ending::Open) {
        keep({Time::min(), top_of_teardown(points, 0.03).value_or(Time::max())});
        // The footprint wobbles as processes exit or others map the same libraries, so only a clear fall counts. While
        // `memory` is still climbing, it is the finer of the two.
        const auto top = top_of_teardown(curves.footprint, 0.15);
        if (top && curves.footprint.back().value < point_at(curves.footprint, *top)->value / 10 * 9 &&
            point_at(curves.memory, *top).value_or(Point{}).value >= points.back().value / 10 * 9) {
            keep({Time::min(), *top});
        }
    }
    if (curves.saw_start) {
        keep({end_of_imports(points_in(curves.imported, range()), curves.memory), Time::max()});
        // Memory is allocated first and touched later, so either curve may be the one to settle last.
        const Points footprint = points_in(curves.footprint, range());
        keep({std::max(end_of_warm_up(points), end_of_warm_up(footprint)), Time::max()});
    }
    keep({Time::min(), snap_end(points, curves.ending)});
    return {snap_start(points), points.back().time};
}

TimeRange steady_range(const Scope& scope) {
    constexpr std::size_t detail = 2000;
    const TimeRange lifetime = scope.lifetime();
    Curves curves{
        .footprint = scope.footprint(lifetime, detail), .saw_start = !scope.run().attached, .ending = ending_of(scope)};
    const bool tracked = highest_point(scope.tracked()).value_or(Point{}).max > 0;
    curves.memory = tracked ? scope.tracked() : curves.footprint;
    for (const SnapshotInfo& snapshot : scope.snapshots()) {
        curves.imported.push_back({.time = snapshot.time, .value = snapshot.imported.count});
    }
    return curves.memory.size() < 2 ? lifetime : steady_range(curves);
}

}  // namespace memtide::analysis
