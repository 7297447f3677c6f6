#include "analysis/curves/steady_range.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/curves/model.hpp"

namespace memtide::analysis {
namespace {

/// The least change that tells one piece of a run from the next.
constexpr double noticeable_change = mib;

TimeRange ends_of(Points points) {
    return {points.front().time, points.back().time};
}

/// The feet of teeth recur. One reading far below both neighbours would pass for a tear-down, or for the last floor.
Series without_lone_dip(Series points) {
    std::vector<std::int64_t> depths(points.size());
    for (std::size_t index = 1; index + 1 < points.size(); ++index) {
        depths[index] = std::min(points[index - 1].value, points[index + 1].value) - points[index].value;
    }
    const auto deepest = std::ranges::max_element(depths);
    if (deepest != depths.end() && *deepest > mib &&
        std::ranges::count_if(depths, [&](std::int64_t each) { return each > *deepest / 3; }) == 1) {
        points.erase(points.begin() + (deepest - depths.begin()));
    }
    return points;
}

/// A gap is a moment in which a buffer has been freed and the next is not yet there. Where gaps are rare, the curve's
/// usual level is its floor, and a range that ended in one would hide that the buffer has grown.
Series without_rare_gaps(const Series& points) {
    const double least_depth = std::max(noticeable_change, largest_fall(points) / 3);
    Series kept;
    for (std::size_t index = 0; index < points.size(); ++index) {
        const Point before = kept.emplace_back(points[index]);
        const auto is_low = [&](const Point& point) {
            return static_cast<double>(before.value - point.value) > least_depth;
        };
        const Points soon = first_part(Points(points).subspan(index), span_of(points) / 32).subspan(1);
        const auto after = std::ranges::find_if_not(soon, is_low);
        // The floor between two spikes is no gap.
        const auto is_mostly_high = [&](Points near) {
            return 2 * std::ranges::count_if(near, is_low) <= std::ssize(near);
        };
        if (after != soon.end() && static_cast<double>(std::abs(after->value - before.value)) < least_depth / 2 &&
            (is_mostly_high(soon) ||
             is_mostly_high(last_part(Points(points).first(index + 1), span_of(points) / 32)))) {
            index += static_cast<std::size_t>(after - soon.begin());
        }
    }
    return kept.size() > points.size() / 8 * 7 ? kept : points;
}

/// Unless that would leave no range at all.
Points narrowed(Points points, TimeRange wanted) {
    const Points kept = points_in(points, wanted);
    return kept.size() > 1 ? kept : points;
}

/// The last moment before the curve falls for good, by `share` of its height or more. Tear-down takes at most the last
/// quarter of a run, or its last seconds.
Time start_of_teardown(Points points, Ending ending, double share) {
    using namespace std::chrono_literals;
    if (points.size() < 2) {
        return Time::max();
    }
    const Time longest =
        std::max(std::min<Time>(2s, span_of(points) / 2), ending == Ending::Exited ? span_of(points) / 4 : Time{});
    const CurveModel model = fit_curve(points, noticeable_change);
    for (const FittedPoint& low : model.points) {
        // The fall may begin anywhere in this low's stretch or the next.
        const Time reach = 2 * span_of(points) / std::ssize(model.points);
        const Points later = points_in(points, {std::min(low.time + reach, points.back().time), Time::max()});
        const double fall = std::max(noticeable_change, low.value * share);
        if (points.back().time - low.time <= longest + reach &&
            static_cast<double>(std::ranges::max(later, {}, &Point::value).value) < low.value - fall) {
            const Points near = points_in(points, {low.time, later.front().time});
            auto top = std::find_if(near.rbegin(), near.rend(), [&](const Point& point) {
                return static_cast<double>(point.value) >= low.value - fall / 3;
            });
            // A curve that rose since the low can be well into its fall, and still above that.
            while (near.rend() - top > 1 && static_cast<double>(top[1].value - top->value) > fall / 3) {
                ++top;
            }
            return top != near.rend() ? top->time : low.time;
        }
    }
    return Time::max();
}

/// Imports end at their first long pause, so that a lazy import late in the run does not move the start.
Time end_of_imports(Points raw, const Series& memory) {
    using namespace std::chrono_literals;
    constexpr std::int64_t noticeable = 512 * kib;
    if (raw.empty()) {
        return Time{};
    }
    // A library's untouched buffers count until a survey has seen them.
    const Series imported = floor_of(raw);
    const auto total_at = [&](Time time) { return point_at(memory, time).value_or(Point{}).value; };
    Point last = imported.front();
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

/// What comes before the first step is loading, and what follows the last is saving, unless it is much of the job or
/// ends in a kill.
TimeRange within_steps(TimeRange range, TimeRange steps, Ending ending) {
    const bool short_tail = ending != Ending::Killed && range.to - steps.to < range.length() * 2 / 5;
    const TimeRange inside{std::max(range.from, steps.from), short_tail ? std::min(range.to, steps.to) : range.to};
    return inside.length() >= std::max<Time>(std::chrono::seconds(3), range.length() / 3) ? inside : range;
}

/// Per second. A piece that rises faster than this is no part of the job's steady work.
double steep_slope(Points points) {
    const Points middle = last_part(first_part(points, span_of(points) * 7 / 8), span_of(points) * 5 / 8);
    const auto risen =
        static_cast<double>(std::ranges::min(last_part(points, span_of(points) / 8), {}, &Point::value).value -
                            std::ranges::min(points, {}, &Point::value).value);
    return 3 * std::max(0.0, floor_slope(middle)) +
           (risen / 2 + noticeable_change) / to_seconds(std::max(span_of(points), Time{1}));
}

double height_over_slope(const Point& point, double slope) {
    return static_cast<double>(point.value) - slope * to_seconds(point.time);
}

/// Where the floor stops rising steeply, within the first third.
Time end_of_warm_up(Points points) {
    if (points.empty() || span_of(points) < std::chrono::seconds(3)) {
        return Time{};
    }
    const Series floor = floor_of(points);
    const double steep = steep_slope(points);
    return std::ranges::max(first_part(floor, span_of(points) / 3), {},
                            [&](const Point& point) { return height_over_slope(point, steep); })
        .time;
}

/// Before a last rise that is one more tooth or spike, or that comes as the job shuts down. A rise beyond all that came
/// before is kept if the job did not live to exit.
Time end_on_floor(Points points, Ending ending, Time tooth) {
    const double steep = steep_slope(points);
    const Points window = last_part(points, std::max(tooth, span_of(points) / 8));
    const auto height = [&](const Point& point) { return height_over_slope(point, steep); };
    Point low = std::ranges::min(window, {}, height);
    // Where the lowest would leave too little to judge, a later point that is nearly as low will do.
    if (tooth > Time{} && low.time - points.front().time < std::chrono::seconds(4)) {
        const double floor = height(low) + largest_fall(points) / 8;
        low = *std::find_if(window.rbegin(), window.rend(), [&](const Point& point) { return height(point) <= floor; });
    }
    const bool has_passed_before =
        height_over_slope(points.back(), steep) - height_over_slope(low, steep) <= 1.5 * largest_fall(points);
    const bool is_shutdown = ending == Ending::Exited && span_of(points) >= std::chrono::seconds(3);
    return has_passed_before || is_shutdown ? low.time : points.back().time;
}

Time start_on_floor(Points points) {
    const Points window = first_part(points, span_of(points) / 4);
    const double floor =
        static_cast<double>(std::ranges::min(window, {}, &Point::value).value) + largest_fall(window) / 20;
    return std::ranges::find_if(window, [&](const Point& point) { return static_cast<double>(point.value) <= floor; })
        ->time;
}

}  // namespace

TimeRange steady_range(const Curves& curves) {
    const Series memory = without_lone_dip(without_rare_gaps(curves.memory));
    const Series footprint = without_lone_dip(without_rare_gaps(curves.footprint));
    Points points = memory;
    const auto keep = [&](TimeRange wanted) { points = narrowed(points, wanted); };
    if (curves.ending != Ending::Open) {
        // What is freed while the steps go on is no tear-down, unless only the last worker is still taking them.
        const auto unless_steps_go_on = [&, margin = span_of(points) / 16, end = points.back().time](Time start) {
            // Steps that outlast the curve are those of other processes.
            return curves.steps && curves.steps->to - margin > start && curves.steps->to - margin < end
                       ? curves.steps->to
                       : start;
        };
        keep({Time::min(), unless_steps_go_on(start_of_teardown(points, curves.ending, 0.03))});
        keep({Time::min(), curves.shutdown.value_or(Time::max())});
        // The footprint wobbles as other programs map the same libraries, so only a clear fall counts.
        // While `memory` still climbs, it is the finer of the two.
        const Time top = unless_steps_go_on(start_of_teardown(footprint, curves.ending, 0.15));
        if (point_at(memory, top).value_or(Point{}).value >= points.back().value / 10 * 9) {
            keep({Time::min(), top});
        }
    }
    if (curves.saw_start) {
        keep({curves.imports_ended.value_or(Time{}), Time::max()});
        keep({end_of_imports(points_in(curves.imported, ends_of(points)), memory), Time::max()});
    }
    if (curves.steps) {
        keep(within_steps(ends_of(points), *curves.steps, curves.ending));
    }
    if (curves.saw_start) {
        // Memory is allocated first and touched later, so either curve may be the one to settle last.
        keep({std::max(end_of_warm_up(points), end_of_warm_up(points_in(footprint, ends_of(points)))), Time::max()});
    }
    const Time lifetime = usual_lifetime(lives_of(fit_curve(points, noticeable_change)), ends_of(points));
    const Time tooth =
        largest_fall(points) < 3 * noticeable_change ? Time{} : std::min(lifetime * 3 / 2, span_of(points) * 3 / 5);
    keep({Time::min(), end_on_floor(points, curves.ending, tooth)});
    return {start_on_floor(points), points.back().time};
}

}  // namespace memtide::analysis
