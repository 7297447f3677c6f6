#include "analysis/floor.hpp"

#include <algorithm>
#include <cmath>

namespace memtide::analysis {
namespace {

/// Weighs what ending later would add in real growth against the height above the floor that it would add in spikes.
const Point& last_low_point(Points points, double slope, double passing) {
    constexpr double weight_of_height = 3;
    // Otherwise the slightest ripple on a flat curve would cost half the range.
    const double worth_of_all =
        std::max(passing / 4, std::min<double>(static_cast<double>(points.back().value) / 4, 8 * mib));
    const double gain_per_second = std::max(slope, worth_of_all / to_seconds(span_of(points)));
    const auto merit = [&](const Point& point) {
        const double seconds = to_seconds(point.time - points.front().time);
        return gain_per_second * seconds - weight_of_height * (static_cast<double>(point.value) - slope * seconds);
    };
    return *std::ranges::max_element(last_part(points, span_of(points) / 2), {}, merit);
}

}  // namespace

Time span_of(Points points) {
    return points.back().time - points.front().time;
}

Points first_part(Points points, Time length) {
    return points_in(points, {points.front().time, points.front().time + length});
}

Points last_part(Points points, Time length) {
    return points_in(points, {points.back().time - length, points.back().time});
}

Series floor_of(Points points) {
    Series floor(points.begin(), points.end());
    for (std::size_t index = floor.size() - 1; index-- > 0;) {
        floor[index].value = std::min(floor[index].value, floor[index + 1].value);
    }
    return floor;
}

double floor_slope(Points points) {
    if (points.empty()) {
        return 0;
    }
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

double height_along(const Point& point, double slope) {
    return static_cast<double>(point.value) - slope * to_seconds(point.time);
}

const Point& lowest_along(Points points, double slope) {
    return *std::ranges::min_element(points, {}, [&](const Point& point) { return height_along(point, slope); });
}

double largest_fall(Points points) {
    std::int64_t highest = points.empty() ? 0 : points.front().value;
    std::int64_t fall = 0;
    for (const Point& point : points) {
        highest = std::max(highest, point.value);
        fall = std::max(fall, highest - point.value);
    }
    return static_cast<double>(fall);
}

double roughness_of(Points points) {
    std::vector<double> distances{0};
    for (std::size_t index = 2; index < points.size(); ++index) {
        const Points three = points.subspan(index - 2, 3);
        const double along = to_seconds(three[1].time - three[0].time) / to_seconds(std::max(span_of(three), Time{1}));
        const double expected =
            std::lerp(static_cast<double>(three[0].value), static_cast<double>(three[2].value), along);
        distances.push_back(std::abs(static_cast<double>(three[1].value) - expected));
    }
    std::ranges::nth_element(distances, distances.begin() + std::ssize(distances) / 2);
    return distances[distances.size() / 2];
}

Time snap_start(Points points) {
    const Points window = first_part(points, span_of(points) / 4);
    const auto lowest = static_cast<double>(std::ranges::min_element(window, {}, &Point::value)->value);
    const double floor = lowest + largest_fall(window) / 20;
    return std::ranges::find_if(window, [&](const Point& point) { return static_cast<double>(point.value) <= floor; })
        ->time;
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

Points before_final_spike(Points points, Time reach) {
    const double slope = floor_slope(points);
    const Point& low = lowest_along(last_part(points, reach), slope);
    const double excess = height_along(points.back(), slope) - height_along(low, slope);
    const bool is_spike = excess > std::abs(slope) * to_seconds(reach) && excess <= 1.5 * largest_fall(points);
    return is_spike ? points_in(points, {Time::min(), low.time}) : points;
}

}  // namespace memtide::analysis
