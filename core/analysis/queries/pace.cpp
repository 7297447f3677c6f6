#include "analysis/queries/pace.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "model/text.hpp"

namespace memtide::analysis {
namespace {

double part_of(Time part, Time whole) {
    return whole > Time{} ? to_seconds(part) / to_seconds(whole) : 0;
}

/// The points that enclose the range.
std::pair<Point, Point> enclosing(const Series& curve, TimeRange range) {
    const auto after = std::ranges::lower_bound(curve, range.to, {}, &Point::time);
    return {point_at(curve, range.from).value_or(curve.front()), after == curve.end() ? curve.back() : *after};
}

}  // namespace

Pace::Pace(const store::CaptureReader& capture) : capture_(capture), loops_(capture) {
    const std::vector<Mark> marks = capture.marks();
    phases_ = phases_in(capture, marks, loops_);
    epochs_ = epochs_in(capture, marks, loops_);
    has_given_steps_ = capture.steps_around(Time::max()).first.has_value();
    for (const Period& epoch : epochs_.periods) {
        marks_.push_back(epoch.range.from);
    }
}

const Loop* Pace::loop_through(TimeRange range) const {
    const Loop* loop = has_given_steps_ ? nullptr : loops_.steps_in(range);
    const Time covered =
        loop != nullptr ? std::min(range.to, loop->ended) - std::max(range.from, loop->started) : Time{};
    return covered > range.length() / 5 * 4 ? loop : nullptr;
}

std::optional<double> Pace::passes_in(const Loop& loop, TimeRange range) const {
    const Time middle = range.from + range.length() / 2;
    const double early = loops_.passes_in(loop, {range.from, middle});
    const double late = loops_.passes_in(loop, {middle, range.to});
    return early + late >= 2 && std::min(early, late) > (early + late) / 50 ? std::optional(early + late)
                                                                            : std::nullopt;
}

std::optional<double> Pace::steps_in(TimeRange range) const {
    int late = 0;
    const auto count_at = [&](Time time) {
        const auto [before, after] = capture_.steps_around(time);
        late += after.value_or(before.value_or(Step{})).late ? 1 : 0;
        if (!before || !after) {
            return static_cast<double>(before ? before->count : 0);
        }
        return std::lerp(static_cast<double>(before->count), static_cast<double>(after->count),
                         part_of(time - before->time, after->time - before->time));
    };
    const double middle = count_at(range.from + range.length() / 2);
    const double steps = std::max(middle, count_at(range.to)) - count_at(range.from);
    return steps >= 2 && late < 2 ? std::optional(steps) : std::nullopt;
}

std::optional<double> Pace::marks_in(TimeRange range) const {
    if (epochs_.loop) {
        const double passes = loops_.passes_in(*epochs_.loop, range);
        return passes >= 1 ? std::optional(passes) : std::nullopt;
    }
    if (marks_.empty()) {
        return std::nullopt;
    }
    // The stretches before the first mark and after the last count for one at most.
    const auto count_at = [&](Time time) {
        const auto next = std::clamp<std::ptrdiff_t>(std::ranges::upper_bound(marks_, time) - marks_.begin(), 1,
                                                     std::ssize(marks_) - 1);
        const Time before = marks_[static_cast<std::size_t>(next - 1)];
        return static_cast<double>(next) +
               std::clamp(part_of(time - before, marks_[static_cast<std::size_t>(next)] - before), -1.0, 2.0);
    };
    const double marks = count_at(range.to) - count_at(range.from);
    return marks >= 1 ? std::optional(marks) : std::nullopt;
}

TimeRange Pace::border_around(Time mark, Time period) const {
    const auto [before, after] = capture_.steps_around(mark);
    if (before && after && !after->late && after->time - before->time < period * 2 / 3) {
        return {before->time, after->time};
    }
    return {mark - period / 8, mark + period / 8};
}

std::optional<Timing> Pace::timing_of(Points curve) const {
    constexpr std::size_t most_borders = 200;
    // Where the epochs are the steps, there is nothing between their borders.
    const Loop* steps = loop_through({curve.front().time, curve.back().time});
    if (epochs_.loop && steps != nullptr && steps->number == epochs_.loop->number) {
        return std::nullopt;
    }
    const auto first = std::ranges::upper_bound(marks_, curve.front().time);
    const std::span<const Time> marks(first, std::lower_bound(first, marks_.end(), curve.back().time));
    const Series floor = floor_of(curve);
    double at_borders = 0;
    double in_all = 0;
    Time border_time{};
    Time all_time{};
    int hidden = 0;
    for (std::size_t index = 1; index < marks.size(); index += marks.size() / most_borders + 1) {
        const Time period = marks[index] - marks[index - 1];
        const Point start = enclosing(floor, border_around(marks[index - 1], period)).second;
        const auto [before, end] = enclosing(floor, border_around(marks[index], period));
        const Points late_half = points_in(curve, {start.time + (before.time - start.time) / 2, before.time});
        if (before.time <= start.time || late_half.empty()) {
            return std::nullopt;
        }
        // Beneath memory that is only given back at the border, the floor cannot be seen.
        const auto lowest = std::ranges::min_element(late_half, {}, &Point::value);
        hidden += lowest->value - before.value > std::max(mib, (end.value - start.value) / 2) ? 1 : -1;
        at_borders += static_cast<double>(end.value - before.value);
        in_all += static_cast<double>(end.value - start.value);
        border_time += end.time - before.time;
        all_time += end.time - start.time;
    }
    const double expected = part_of(border_time, all_time);
    if (in_all <= 0 || expected > 0.7 || hidden > 0) {
        return std::nullopt;
    }
    const double excess = (at_borders / in_all - expected) / (1 - expected);
    return excess > 0.7 ? Timing::AtMarks : excess < 0.3 ? Timing::WithinMarks : Timing::Both;
}

std::optional<PhaseShare> Pace::phase_of(Points curve) const {
    struct PhaseTotals {
        Point counted_to;
        PhaseShare share;
    };
    const Series floor = floor_of(curve);
    const auto total = static_cast<double>(floor.back().value - floor.front().value);
    std::map<std::string, PhaseTotals> phases;
    for (const Period& period : total > 0 ? std::span(phases_.periods) : std::span<const Period>{}) {
        const std::string name = phases_.were_given ? without_numbers(period.name) : period.name;
        PhaseTotals& phase = phases.try_emplace(name, PhaseTotals{floor.front(), {name}}).first->second;
        const auto [start, end] =
            enclosing(floor, {std::max(period.range.from, phase.counted_to.time), period.range.to});
        if (end.time > start.time) {
            phase.share.growth += static_cast<double>(end.value - start.value) / total;
            phase.share.time += part_of(end.time - start.time, span_of(floor));
            phase.counted_to = end;
        }
    }
    std::optional<PhaseShare> best;
    for (const auto& [pattern, phase] : phases) {
        const auto lead = [](const PhaseShare& share) { return share.growth - share.time; };
        if (phase.share.growth > 0.6 && lead(phase.share) > (best ? lead(*best) : 0.15)) {
            best = phase.share;
        } else if (!best && !phases_.were_given && std::min(phase.share.growth, phase.share.time) > 0.95 &&
                   phases.size() < 3) {
            best = PhaseShare{phase.share.label};
        }
    }
    return best;
}

}  // namespace memtide::analysis
