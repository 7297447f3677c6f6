#include "analysis/steady_range.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/pace.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t points_per_curve = 2000;

TimeRange range_of(Points points) {
    return {points.front().time, points.back().time};
}

/// Unless that would leave no range at all.
Points narrowed(Points points, TimeRange wanted) {
    const Points kept = points_in(points, wanted);
    return kept.size() > 1 ? kept : points;
}

/// On a busy machine, or with a large heap, an interpreter takes seconds to exit, in which little is freed.
Time longest_pause_in_teardown(Time run, Ending ending) {
    return std::max(std::clamp<Time>(ending == Ending::Exited ? run / 8 : Time{}, 2s, 10s), run / 50);
}

/// Climbs back up the final descent. Nothing if the curve does not end in one. A dip of up to `wobble` times the
/// height does not stop the climb.
std::optional<Time> top_of_teardown(Points points, Ending ending, double wobble) {
    if (points.empty()) {
        return std::nullopt;
    }
    const Time longest_pause = longest_pause_in_teardown(span_of(points), ending);
    const auto noise = [&](const Point& point) {
        return std::max<std::int64_t>(std::llround(static_cast<double>(point.value) * wobble), mib);
    };
    const Point* top = &points.back();
    // A plateau is a pause even if it sags a little, or the climb would cross it to a spike long before.
    const Point* last_gain = top;
    for (auto point = points.rbegin(); point != points.rend(); ++point) {
        // A short job can spend most of its time on tear-down; in a longer one, so long a descent is part of the story.
        const bool too_far = points.back().time - point->time > std::max<Time>(2s, span_of(points) / 2);
        if (too_far || last_gain->time - point->time > longest_pause || point->value < top->value - noise(*top)) {
            break;
        }
        top = point->value > top->value ? &*point : top;
        last_gain = top->value > last_gain->value + std::max(mib, last_gain->value / 100) ? top : last_gain;
    }
    if (top == &points.back()) {
        return std::nullopt;
    }
    // The highest point of a plateau can lie anywhere on it.
    const Point* edge = top;
    for (const Point* point = top + 1; point != &points.back() && point->value >= top->value - noise(*top); ++point) {
        edge = point->value >= point[-1].value ? point : edge;
    }
    return edge->time;
}

/// Imports end at their first long pause, so that a lazy import late in the run does not move the start.
Time end_of_imports(Points raw, const Series& memory) {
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

/// Where the floor stops rising much faster than it does later on. Zero if it never does.
Time end_of_warm_up(Points points, const StepsIn& steps_in) {
    if (points.empty() || span_of(points) < 3s) {
        return Time{};
    }
    const Series floor = floor_of(points);
    const double later_slope = std::max(0.0, floor_slope(last_part(points, span_of(points) * 2 / 3)));
    const double steep = 3 * later_slope + (static_cast<double>(floor.back().value - floor.front().value) / 2 + mib) /
                                               to_seconds(span_of(points));
    const auto gain = [&](std::size_t index) {
        return static_cast<double>(floor[index].value) - steep * to_seconds(points[index].time);
    };
    std::size_t knee = 0;
    const std::size_t candidates = first_part(points, span_of(points) / 3).size();
    for (std::size_t index = 1; index < candidates; ++index) {
        knee = gain(index) > gain(knee) ? index : knee;
    }
    return knee == 0 || only_slows_down(floor, points[knee].time, steps_in) ? Time{} : points[knee].time;
}

/// What comes before the first step is loading, and what follows the last is saving, unless it is much of the job or
/// ends in a kill.
TimeRange within_steps(TimeRange range, TimeRange steps, Ending ending) {
    const bool short_tail = ending != Ending::Killed && range.to - steps.to < range.length() * 2 / 5;
    const TimeRange inside{std::max(range.from, steps.from), short_tail ? std::min(range.to, steps.to) : range.to};
    return inside.length() >= std::max<Time>(3s, range.length() / 3) ? inside : range;
}

std::optional<TimeRange> span_of_steps(const store::CaptureReader& capture) {
    constexpr std::int64_t fewest_steps = 8;
    const auto first = capture.steps_around(Time::min()).second;
    const auto last = capture.steps_around(Time::max()).first;
    if (!first || !last || first->late || last->late || last->count < fewest_steps) {
        return std::nullopt;
    }
    return TimeRange{first->time, last->time};
}

/// Moves each end to a survey nearby that is just as much on the floor, so that footprint, ledger and sites all tell
/// of one moment.
TimeRange on_surveys(TimeRange range, const Series& memory, const Series& surveys) {
    const auto level = [&](Time time) { return point_at(memory, time).value_or(Point{}).value; };
    const std::int64_t tolerance = std::max(mib, std::abs(level(range.to) - level(range.from)) / 10);
    const auto nearest = [&](auto&& candidates, Time end) {
        const auto found = std::ranges::find_if(
            candidates, [&](const Point& survey) { return std::abs(level(survey.time) - level(end)) <= tolerance; });
        return found == candidates.end() ? end : found->time;
    };
    const Time reach = range.length() / 5;
    return {nearest(points_in(surveys, {range.from, range.from + reach}), range.from),
            nearest(points_in(surveys, {range.to - reach, range.to}) | std::views::reverse, range.to)};
}

/// Each restart begins the curve anew.
TimeRange longest_between_restarts(const Scope& scope) {
    TimeRange longest;
    Time from = scope.lifetime().from;
    const auto consider = [&](Time to) { longest = to - from >= longest.length() ? TimeRange{from, to} : longest; };
    for (const Mark& mark : scope.capture().marks()) {
        if (mark.kind == MarkKind::Restart) {
            consider(mark.time - Time{1});
            from = mark.time;
        }
    }
    consider(scope.lifetime().to);
    return longest;
}

Series gpu_curve(const Scope& scope, TimeRange range) {
    std::vector<std::pair<Series, Time>> devices;
    for (const Gpu& gpu : scope.capture().gpus()) {
        devices.emplace_back(scope.capture().series(Metric::GpuUsed, {.gpu = gpu.id}, range, points_per_curve),
                             Time::max());
    }
    const Series whole = sum_of_steps(devices);
    return whole.empty() ? scope.gpu_use(Metric::GpuProcessUsed, range, points_per_curve) : whole;
}

/// An import may have any one of the curves, or two that cover different times.
void fit_to_import(const Scope& scope, Curves& curves) {
    const TimeRange stretch = longest_between_restarts(scope);
    const auto within = [&](const Series& series) {
        const Points points = points_in(series, stretch);
        return Series(points.begin(), points.end());
    };
    curves.footprint = within(curves.footprint);
    curves.memory = within(scope.tracked());
    // Snapshots that cover only a small part of a log are not to cut the rest off.
    if (curves.memory.size() < 2 ||
        points_around(curves.footprint, range_of(curves.memory)).size() < curves.footprint.size() / 2) {
        curves.memory = curves.footprint.empty() ? within(gpu_curve(scope, stretch)) : curves.footprint;
    }
    curves.ending = stretch.to < scope.lifetime().to ? Ending::Killed : curves.ending;
}

/// Nothing unless there are too few points to find a warm-up or a floor in.
std::optional<TimeRange> range_of_sparse(const Scope& scope, const Curves& curves) {
    constexpr std::size_t fewest_imported = 8;
    if (curves.memory.size() < 2) {
        return scope.lifetime();
    }
    return scope.run().is_imported() && curves.memory.size() < fewest_imported ? std::optional(range_of(curves.memory))
                                                                               : std::nullopt;
}

Curves curves_of(const Scope& scope) {
    Curves curves{.footprint = scope.footprint(scope.lifetime(), points_per_curve),
                  .steps = span_of_steps(scope.capture()),
                  .saw_start = !scope.run().attached,
                  .ending = ending_of(scope)};
    if (curves.steps) {
        curves.steps_in = std::bind_front(&Pace::steps_in, Pace(scope.capture()));
    }
    const bool tracked = highest_point(scope.tracked()).value_or(Point{}).max > 0;
    curves.memory = tracked ? scope.tracked() : curves.footprint;
    for (const SnapshotInfo& snapshot : scope.snapshots()) {
        curves.imported.push_back({.time = snapshot.time, .value = snapshot.imported.count});
    }
    if (scope.run().is_imported()) {
        fit_to_import(scope, curves);
    }
    return curves;
}

}  // namespace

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
    const bool merged = scope.run().recordings > 1;
    const bool root_lives = std::ranges::any_of(scope.images(), [&](const Image& image) {
        return (merged ? !image.parent : image.pid == root) && !image.ended;
    });
    return root_lives ? Ending::Open : Ending::Exited;
}

TimeRange working_range(const Curves& curves) {
    Points points = curves.memory;
    const auto keep = [&](TimeRange wanted) { points = narrowed(points, wanted); };
    if (curves.ending != Ending::Open) {
        Time end = top_of_teardown(points, curves.ending, 0.03).value_or(Time::max());
        // A plateau that sags a little while the steps go on is no tear-down yet.
        if (const auto last = curves.steps ? point_at(curves.memory, curves.steps->to) : std::nullopt;
            last && last->time > end && last->value > point_at(curves.memory, end)->value / 10 * 9) {
            end = last->time;
        }
        keep({Time::min(), end});
        // The footprint wobbles as processes exit or others map the same libraries, so only a clear fall counts. While
        // `memory` is still climbing, it is the finer of the two.
        const auto top = top_of_teardown(curves.footprint, curves.ending, 0.15);
        if (top && curves.footprint.back().value < point_at(curves.footprint, *top)->value / 10 * 9 &&
            point_at(curves.memory, *top).value_or(Point{}).value >= points.back().value / 10 * 9) {
            keep({Time::min(), *top});
        }
    }
    if (curves.saw_start) {
        keep({end_of_imports(points_in(curves.imported, range_of(points)), curves.memory), Time::max()});
    }
    if (curves.steps) {
        keep(within_steps(range_of(points), *curves.steps, curves.ending));
    }
    if (curves.saw_start) {
        // Memory is allocated first and touched later, so either curve may be the one to settle last.
        const Points footprint = points_in(curves.footprint, range_of(points));
        keep({std::max(end_of_warm_up(points, curves.steps_in), end_of_warm_up(footprint, curves.steps_in)),
              Time::max()});
    }
    return range_of(points);
}

TimeRange steady_range(const Curves& curves) {
    Points points = points_in(curves.memory, working_range(curves));
    points = narrowed(points, {Time::min(), snap_end(points, curves.ending)});
    return {snap_start(points), points.back().time};
}

TimeRange working_range(const Scope& scope) {
    const Curves curves = curves_of(scope);
    const auto sparse = range_of_sparse(scope, curves);
    return sparse ? *sparse : working_range(curves);
}

TimeRange steady_range(const Scope& scope) {
    const Curves curves = curves_of(scope);
    if (const auto sparse = range_of_sparse(scope, curves)) {
        return *sparse;
    }
    const TimeRange range = steady_range(curves);
    return on_surveys(range, curves.memory, scope.ledger(Metric::Footprint, range, points_per_curve));
}

}  // namespace memtide::analysis
