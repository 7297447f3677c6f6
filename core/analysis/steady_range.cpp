#include "analysis/steady_range.hpp"

#include <algorithm>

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

double quantile(std::vector<double> values, double fraction) {
    const auto chosen = values.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, chosen);
    return *chosen;
}

/// Bytes per second: the median slope between the lowest points of eight equal stretches.
double floor_slope(Points points) {
    constexpr int stretches = 8;
    std::vector<Point> lows;
    for (int index = 0; index < stretches; ++index) {
        const auto border = [&](int number) { return points.front().time + span_of(points) * number / stretches; };
        if (const Points part = points_in(points, {border(index), border(index + 1) - Time{1}}); !part.empty()) {
            lows.push_back(*std::ranges::min_element(part, {}, &Point::value));
        }
    }
    std::vector<double> slopes;
    for (auto early = lows.begin(); early != lows.end(); ++early) {
        for (auto late = std::next(early); late != lows.end(); ++late) {
            slopes.push_back(static_cast<double>(late->value - early->value) / to_seconds(late->time - early->time));
        }
    }
    return slopes.empty() ? 0 : quantile(std::move(slopes), 0.5);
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

/// Climbs back up the final descent. Nothing if the curve does not end in one.
std::optional<Time> top_of_teardown(Points points) {
    if (points.empty()) {
        return std::nullopt;
    }
    const Time longest_pause = std::max<Time>(2s, span_of(points) / 50);
    const auto noise = [](const Point& point) { return std::max(point.value / 33, mib); };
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
Time end_of_imports(Points imported) {
    constexpr std::int64_t noticeable = 512 * kib;
    Point last = imported.empty() ? Point{} : imported.front();
    for (const Point& point : imported) {
        if (point.time - last.time > std::max<Time>(1500ms, (last.time - imported.front().time) / 2)) {
            break;
        }
        if (point.value >= last.value + noticeable) {
            last = point;
        }
    }
    return last.time;
}

/// The latest point that lies on the floor, once the trend is taken out.
const Point& last_low_point(Points window, double slope) {
    std::vector<double> heights;
    for (const Point& point : window) {
        heights.push_back(static_cast<double>(point.value) - slope * to_seconds(point.time - window.front().time));
    }
    const auto [lowest, highest] = std::ranges::minmax(heights);
    const double floor = std::min(quantile(heights, 0.25), lowest + (highest - lowest) / 10);
    std::size_t index = window.size() - 1;
    while (heights[index] > floor) {
        --index;
    }
    return window[index];
}

Time snap_end(Points points, Ending ending) {
    const double passing = largest_fall(points);
    if (passing == 0) {
        return points.back().time;
    }
    const double slope = floor_slope(points);
    // A final rise beyond any spike seen before is real: narrow the search until it lies inside that rise. Only a job
    // that went on to exit in good order may end on one brief spike, as when it saves its results.
    for (Time length = span_of(points) / 4;; length /= 4) {
        const Point& low = last_low_point(last_part(points, length), slope);
        const double rise =
            static_cast<double>(points.back().value - low.value) - slope * to_seconds(points.back().time - low.time);
        if (rise <= 1.5 * passing || (ending == Ending::Exited && length < span_of(points) / 10)) {
            return low.time;
        }
    }
}

/// Where the floor stops rising much faster than it does later on.
Time end_of_warm_up(Points points) {
    if (span_of(points) < 3s) {
        return points.front().time;
    }
    std::vector<double> floor(points.size(), static_cast<double>(points.back().value));
    for (std::size_t index = points.size() - 1; index-- > 0;) {
        floor[index] = std::min(floor[index + 1], static_cast<double>(points[index].value));
    }
    const double later_slope = std::max(0.0, floor_slope(last_part(points, span_of(points) * 2 / 3)));
    const double steep = 3 * later_slope + (floor.back() - floor.front()) / to_seconds(span_of(points)) / 2;
    const auto gain = [&](std::size_t index) { return floor[index] - steep * to_seconds(points[index].time); };
    std::size_t knee = 0;
    const std::size_t candidates = first_part(points, span_of(points) / 3).size();
    for (std::size_t index = 1; index < candidates; ++index) {
        knee = gain(index) > gain(knee) ? index : knee;
    }
    return points[knee].time;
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
    const auto keep = [&](TimeRange range) {
        if (const Points kept = points_in(points, range); kept.size() > 1) {
            points = kept;
        }
    };
    if (curves.ending != Ending::Open) {
        keep({Time::min(), top_of_teardown(points).value_or(Time::max())});
        // Only a clear fall counts: the footprint also dips when an unrelated process maps the same library.
        const auto top = top_of_teardown(curves.footprint);
        if (top && curves.footprint.back().value < point_at(curves.footprint, *top)->value / 10 * 9) {
            keep({Time::min(), *top});
        }
    }
    if (curves.saw_start) {
        // A job that is nothing but imports has nothing else to show.
        const Time imports_end = end_of_imports(points_in(curves.imported, {points.front().time, points.back().time}));
        keep({imports_end, Time::max()});
    }
    keep({Time::min(), snap_end(points, curves.ending)});
    if (curves.saw_start) {
        keep({end_of_warm_up(points), Time::max()});
    }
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
