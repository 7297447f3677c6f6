#include "analysis/peak/moment.hpp"

#include <algorithm>

namespace memtide::analysis {
namespace {

/// A peak needs no detail, since every level keeps its maxima.
constexpr std::size_t points_for_peak = 50;

/// The polls on both sides of a moment. The later one also has what the kernel saw between the two.
Series polls_around(const Scope& scope, Time time) {
    return scope.footprint({time, time + Time{1}}, 1);
}

/// Narrows down to the finest level that the capture still has.
std::optional<Point> highest_poll(const Scope& scope) {
    TimeRange range = scope.lifetime();
    std::optional<Point> top;
    for (int zoom = 0; zoom < 3; ++zoom) {
        const Series curve = scope.footprint(range, 500);
        top = curve.empty() ? top : highest_point(curve);
        const Time margin = range.length() / 250;
        range = top ? TimeRange{top->time - margin, top->time + margin} : range;
    }
    return top;
}

/// Polls miss a brief peak that a snapshot has. A block that was never touched looks the same, but for the kernel's
/// high-water marks. A process that ended at once, or a recording that did, has none that could tell. Nor has one that
/// was exiting by the next poll, however long that took.
bool may_be_resident(const Scope& scope, const Point& snapshot, std::int64_t highest_poll) {
    std::int64_t marks = 0;
    for (const Image& image : scope.images()) {
        const Time left = image.ended.value_or(scope.run().duration) - snapshot.time;
        if (image.started <= snapshot.time && left >= Time{}) {
            const TimeRange rest{snapshot.time, snapshot.time + left};
            const bool can_tell =
                left >= std::chrono::milliseconds(250) &&
                !points_in(scope.capture().series(Metric::Rss, {.image = image.id}, rest, 50), rest).empty();
            marks += can_tell ? image.peak_rss.value_or(Bytes{}).count : snapshot.value;
        }
    }
    return snapshot.value <= std::max(marks, highest_poll) / 8 * 9 + 4 * mib;
}

}  // namespace

std::optional<Bytes> highest_footprint(const Scope& scope) {
    const auto highest = [](const Series& series) {
        const auto point = highest_point(series);
        return point ? std::optional(Bytes{point->max}) : std::nullopt;
    };
    return std::max(highest(scope.footprint(scope.lifetime(), points_for_peak)),
                    highest(scope.ledger(Metric::Footprint, scope.lifetime(), points_for_peak)));
}

Time moment_of_peak(const Scope& scope) {
    const auto top = highest_poll(scope);
    const auto fullest = highest_snapshot(scope, {Time{}, scope.run().duration});
    if (!top || !fullest) {
        return top ? top->time : fullest ? fullest->time : scope.lifetime().to;
    }
    // The footprint often stays at its height for long, and then the moment at which most was live tells most.
    const std::int64_t there = highest_point(polls_around(scope, fullest->time)).value_or(Point{}).max;
    // A tear-down maps a little more as it frees what would explain the peak.
    const std::int64_t freed = fullest->value - point_at(scope.tracked(), top->time).value_or(Point{}).value;
    const bool is_as_high = std::max(there, fullest->value) >=
                            top->max - std::max({top->max / 32, 4 * mib, std::min(freed, top->max / 2) / 5});
    // A GPU's cache stays at its height, and is given back before a request fails.
    if (scope.run().is_imported() || scope.device().is_gpu ||
        (is_as_high && may_be_resident(scope, *fullest, top->max))) {
        return fullest->time;
    }
    const Series polls = scope.footprint({top->time - Time{1}, top->time + Time{1}}, 1);
    std::optional<Point> best;
    for (const Point& snapshot : points_in(scope.tracked(), {polls.front().time, polls.back().time})) {
        best = snapshot.value <= top->max && (!best || snapshot.value > best->value) ? snapshot : best;
    }
    return best && best->value > point_at(scope.tracked(), top->time).value_or(Point{}).value ? best->time : top->time;
}

}  // namespace memtide::analysis
