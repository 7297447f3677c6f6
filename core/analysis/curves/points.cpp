#include "analysis/curves/points.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace memtide::analysis {

Time span_of(Points points) {
    return points.back().time - points.front().time;
}

Points first_part(Points points, Time length) {
    const Time from = points.front().time;
    return points_in(points, {from, std::max(from, from + length)});
}

Points last_part(Points points, Time length) {
    const Time to = points.back().time;
    return points_in(points, {std::min(to, to - length), to});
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

std::optional<Point> point_at(const Series& series, Time time) {
    const auto after = std::ranges::upper_bound(series, time, {}, &Point::time);
    return after == series.begin() ? std::nullopt : std::optional(*std::prev(after));
}

std::optional<Point> highest_point(Points points) {
    return points.empty() ? std::nullopt : std::optional(*std::ranges::max_element(points, {}, &Point::max));
}

Points points_in(Points points, TimeRange range) {
    const auto first = std::ranges::lower_bound(points, range.from, {}, &Point::time);
    return {first, std::ranges::upper_bound(first, points.end(), range.to, {}, &Point::time)};
}

Points points_around(Points points, TimeRange range) {
    const auto first = std::ranges::upper_bound(points, range.from, {}, &Point::time);
    const auto last = std::ranges::lower_bound(points, std::max(range.from, range.to), {}, &Point::time);
    return {first == points.begin() ? first : first - 1, std::max(first, last == points.end() ? last : last + 1)};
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

Series add(Series sum, const Series& other, int factor) {
    for (Point& point : sum) {
        point.value += factor * point_at(other, point.time).value_or(Point{}).value;
    }
    return sum;
}

Series negated(Series series) {
    for (Point& point : series) {
        point = {point.time, -point.value, -point.max, -point.min};
    }
    return series;
}

}  // namespace memtide::analysis
