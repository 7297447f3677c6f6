#pragma once

#include <span>

#include "model/metric.hpp"

// Plain operations on curves.

namespace memtide::analysis {

/// In order of time. The first four functions below need at least one point.
using Points = std::span<const Point>;

Time span_of(Points points);
/// Neither is empty, even where the times of a damaged capture overflow.
Points first_part(Points points, Time length);
Points last_part(Points points, Time length);
/// At each point, the lowest that the curve is from then on.
Series floor_of(Points points);

/// The last point at or before `time`.
std::optional<Point> point_at(const Series& series, Time time);
/// The first point with the highest maximum.
std::optional<Point> highest_point(Points points);
Points points_in(Points points, TimeRange range);
/// With the nearest one on each side.
Points points_around(Points points, TimeRange range);

/// At the times of the first. The other stands until its next point.
Series add(Series sum, const Series& other, int factor = 1);
Series negated(Series series);
/// The sum of step curves, each of which counts until its end time.
Series sum_of_steps(std::span<const std::pair<Series, Time>> parts);

/// Per second: the slope of the line that the curve rests on at its middle. No spike can tilt it.
double floor_slope(Points points);
/// The largest fall from an earlier height: how big the spikes are that are known to pass.
double largest_fall(Points points);
/// How far a point usually lies from the line between its neighbours: nothing for steady growth, much under churn.
double roughness_of(Points points);

}  // namespace memtide::analysis
