#include "analysis/curves/peaks.hpp"

#include <algorithm>

namespace memtide::analysis {
namespace {

std::int64_t top_of(const Point& point) {
    return std::max(point.value, point.max);
}

Series highs_of(Points points) {
    constexpr int stretches = 16;
    Series highs;
    for (int index = 0; index < stretches; ++index) {
        const Time from = points.front().time + span_of(points) * index / stretches;
        const Points inside = points_in(points, {from + Time{1}, from + span_of(points) / stretches});
        if (!inside.empty()) {
            const Point high = std::ranges::max(inside, {}, top_of);
            highs.push_back({.time = high.time, .value = top_of(high)});
        }
    }
    return highs;
}

std::int64_t highest_in(Points points) {
    return std::ranges::max(points, {}, &Point::value).value;
}

std::int64_t lowest_in(Points points) {
    return std::ranges::min(points, {}, &Point::value).value;
}

/// Each is deeper than `depth`, and is followed by a rise of as much.
int count_falls(Points points, double depth) {
    int falls = 0;
    bool is_low = false;
    std::int64_t extreme = 0;
    for (const Point& point : points) {
        extreme = is_low ? std::min(extreme, point.value) : std::max(extreme, top_of(point));
        if (static_cast<double>(is_low ? top_of(point) - extreme : extreme - point.value) > depth) {
            falls += is_low ? 1 : 0;
            is_low = !is_low;
            extreme = is_low ? point.value : top_of(point);
        }
    }
    return falls;
}

}  // namespace

std::optional<Trend> rising_peaks(Points points, double least, const StepsIn& steps_in) {
    if (points.empty()) {
        return std::nullopt;
    }
    const Series highs = highs_of(points);
    const Trend trend = judge_curve(highs, least, steps_in);
    if (!trend.grows() || !trend.beyond_doubt || trend.range.length() < span_of(points) / 2) {
        return std::nullopt;
    }
    // Equal teeth that drift against the stretches lift the lower highs, but set no records.
    const auto record = static_cast<double>(highest_in(highs) - highest_in(first_part(highs, span_of(highs) / 2)));
    // An even rise of the whole curve would have lifted it by half of the growth.
    const auto lift = static_cast<double>(lowest_in(last_part(points, span_of(points) / 2)) - lowest_in(points));
    const double telling = trend.growth / 4;
    // With one fall or none, the highs are those of one long tooth, or of a row of loads with a low reading.
    const bool falls_back = count_falls(points_in(points, trend.range), telling) >= 2;
    return record > telling && lift < telling && falls_back ? std::optional(trend) : std::nullopt;
}

}  // namespace memtide::analysis
