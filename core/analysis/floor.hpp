#pragma once

#include "analysis/scope.hpp"

// Growth is judged on the floor of a curve, since whatever lies above that is given back again.

namespace memtide::analysis {

/// In order of time. Of the functions below, only floor_slope, largest_fall and roughness_of
/// take an empty one.
using Points = std::span<const Point>;

enum class Ending {
    /// Still running when the recording stopped.
    Open,
    Killed,
    Exited,
};

Time span_of(Points points);
Points first_part(Points points, Time length);
Points last_part(Points points, Time length);

/// At each point, the lowest that the curve is from then on.
Series floor_of(Points points);
/// Per second: the slope of the line that the curve rests on at its middle. No spike can tilt it.
double floor_slope(Points points);
/// Its value, less what a line of that slope has gained since time 0.
double height_along(const Point& point, double slope);
/// The point on which such a line would rest.
const Point& lowest_along(Points points, double slope);
/// The largest fall from an earlier height: how big the spikes are that are known to pass.
double largest_fall(Points points);

/// How far a point usually lies from the line between its neighbours: nothing for steady growth, much under churn.
double roughness_of(Points points);

/// The first moment on the floor, and the last.
Time snap_start(Points points);
Time snap_end(Points all, Ending ending);
/// Without an end that rises out of the last `reach` as spikes before it did. A quiet curve keeps all its points.
Points before_final_spike(Points points, Time reach);

}  // namespace memtide::analysis
