#include "analysis/queries/default_range.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "analysis/queries/concurrent_recordings.hpp"
#include "analysis/queries/gpu_errors.hpp"
#include "analysis/queries/outline.hpp"

namespace memtide::analysis {
namespace {

constexpr std::size_t points_per_curve = 2000;

TimeRange range_of(Points points) {
    return {points.front().time, points.back().time};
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
TimeRange on_surveys(TimeRange range, const Curves& curves, Series surveys) {
    // A survey takes a while, so it may already have seen a release that its own poll had not.
    std::erase_if(surveys, [&](const Point& survey) {
        return survey.value < point_at(curves.footprint, survey.time).value_or(Point{}).value / 8 * 7;
    });
    const auto level = [&](Time time) { return point_at(curves.memory, time).value_or(Point{}).value; };
    const std::int64_t tolerance = std::max(mib, std::abs(level(range.to) - level(range.from)) / 20);
    const auto nearest = [&](auto&& candidates, Time end) {
        const auto found = std::ranges::find_if(
            candidates, [&](const Point& survey) { return std::abs(level(survey.time) - level(end)) <= tolerance; });
        return found == candidates.end() ? end : found->time;
    };
    const Time reach = range.length() / 8;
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
    // A log may end in a tear-down, or in a kill.
    curves.ending = stretch.to < scope.lifetime().to || curves.ending == Ending::Open ? Ending::Killed : curves.ending;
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

std::optional<Time> shutdown_of(const Scope& scope) {
    const auto largest = std::ranges::max_element(scope.images(), {}, &Image::peak_rss);
    for (const Shutdown& shutdown : scope.images().empty() ? std::vector<Shutdown>{} : scope.capture().shutdowns()) {
        if (shutdown.image == largest->id && largest->ended > scope.lifetime().to - scope.lifetime().length() / 8) {
            return shutdown.time;
        }
    }
    return std::nullopt;
}

/// asyncio.run() ends by cancelling what is left of its tasks. With many of them that takes long, and takes memory.
std::optional<Time> start_of_cancelling(const Scope& scope) {
    const store::CaptureReader& capture = scope.capture();
    constexpr std::string_view function = "_cancel_all_tasks";
    std::vector<bool> cancels;
    for (const Frame& frame : capture.has_name(function) ? capture.frames() : std::vector<Frame>{}) {
        cancels.push_back(frame.function == function && frame.file.ends_with("/asyncio/runners.py"));
    }
    if (std::ranges::count(cancels, true) == 0) {
        return std::nullopt;
    }
    std::set<StackId> stacks;
    capture.for_each_path([&](StackId stack, std::span<const FrameId> path) {
        if (std::ranges::any_of(path, [&](FrameId frame) { return cancels[index_of(frame)]; })) {
            stacks.insert(stack);
        }
    });
    std::vector<BlockLife> lives = capture.block_lives(scope.lifetime());
    std::ranges::sort(lives, std::greater{}, &BlockLife::born);
    // A job may run one loop after another, so it counts only as far back as little else was allocated.
    std::optional<Time> start;
    std::int64_t surplus = 0;
    std::int64_t highest = 0;
    for (const BlockLife& life : lives) {
        surplus += life.bytes.count * (stacks.contains(life.stack) ? 1 : -8);
        start = surplus > highest ? life.born : start;
        highest = std::max(highest, surplus);
    }
    return start;
}

/// A job that starts Python processes all along never stops importing, and those imports are part of its work.
Time start_of_spawning(const Scope& scope) {
    constexpr std::int64_t parts = 8;
    const TimeRange life = scope.lifetime();
    std::set<std::int64_t> parts_with_a_start;
    std::vector<Time> starts;
    for (const Image& image : scope.images()) {
        if (!image.python_version.empty()) {
            starts.push_back(image.started);
            parts_with_a_start.insert((image.started - life.from) / std::max(life.length() / parts, Time{1}));
        }
    }
    std::ranges::sort(starts);
    return std::ssize(parts_with_a_start) >= parts - 1 ? starts[1] : Time::max();
}

Curves curves_of(const Scope& scope) {
    Curves curves{.footprint = scope.footprint(scope.lifetime(), points_per_curve),
                  .imports_ended = end_of_first_imports(scope),
                  .steps = span_of_steps(scope.capture()),
                  .shutdown = shutdown_of(scope),
                  .saw_start = !scope.run().attached,
                  .ending = ending_of(scope)};
    const bool tracked = highest_point(scope.tracked()).value_or(Point{}).max > 0;
    curves.memory = tracked ? scope.tracked() : curves.footprint;
    if (const auto cancelling = start_of_cancelling(scope)) {
        curves.shutdown = std::min(*cancelling, curves.shutdown.value_or(Time::max()));
    }
    const Time until = start_of_spawning(scope);
    for (const SnapshotInfo& snapshot : scope.snapshots()) {
        if (snapshot.time < until) {
            curves.imported.push_back({.time = snapshot.time, .value = snapshot.imported.count});
        }
    }
    if (scope.run().is_imported()) {
        fit_to_import(scope, curves);
    }
    return curves;
}

/// After its last rise a job may free all at once, and then take long to exit.
Points before_last_release(Points points) {
    std::size_t end = points.size();
    while (end > 1 && points[end - 1].value <= points[end - 2].value) {
        --end;
    }
    const std::int64_t top = points[end - 1].value;
    while (end < points.size() && points[end].value > std::midpoint(top, points.back().value)) {
        ++end;
    }
    return points.back().value < top / 2 && end > 1 ? points.first(end) : points;
}

/// It ends at an error that ended the job. An imported history was begun and ended on purpose, so it counts whole.
TimeRange range_on_gpus(const Scope& scope) {
    const auto error = fatal_gpu_error(scope);
    const Points used = points_in(scope.tracked(), {Time::min(), error ? error->time : Time::max()});
    if (used.size() < 2 || (scope.run().is_imported() && !span_of_steps(scope.capture()))) {
        return used.empty() ? scope.lifetime() : range_of(used);
    }
    const Points working = error || ending_of(scope) == Ending::Open ? used : before_last_release(used);
    const TimeRange range = steady_range({.memory = {working.begin(), working.end()},
                                          .steps = span_of_steps(scope.capture()),
                                          .shutdown = shutdown_of(scope),
                                          .saw_start = !scope.run().attached,
                                          .ending = error ? Ending::Open : ending_of(scope)});
    return {range.from, error ? used.back().time : range.to};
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

TimeRange default_range(const Scope& scope) {
    const std::vector<Scope> recordings = concurrent_recordings(scope);
    const Scope& longest = recordings.empty() ? scope : recordings.front();
    if (longest.device().is_gpu && !longest.tracked().empty()) {
        return range_on_gpus(longest);
    }
    const Curves curves = curves_of(longest);
    if (const auto sparse = range_of_sparse(longest, curves)) {
        return *sparse;
    }
    const TimeRange range = steady_range(curves);
    return on_surveys(range, curves, longest.ledger(Metric::Footprint, range, points_per_curve));
}

}  // namespace memtide::analysis
