#include "analysis/trend.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t fewest_points = 4;
constexpr Time shortest_growth = 2s;
constexpr double fewest_steps = 4;
/// Beyond that, the quick steps were of another kind, such as those that load data.
constexpr double greatest_slowing = 10;
/// A step that adds this much of what earlier ones did keeps their pace.
constexpr double same_pace = 0.7;

double rise(const Point& early, const Point& late) {
    return static_cast<double>(late.value - early.value);
}

double rise_of(Points floor) {
    return rise(floor.front(), floor.back());
}

struct Jump {
    std::size_t first = 0;
    std::size_t last = 0;
    double size = 0;
};

/// The steepest tenth of the range.
Jump largest_jump(Points floor) {
    Jump largest;
    for (std::size_t first = 0, last = 1; last < floor.size(); ++last) {
        while (first + 1 < last && floor[last].time - floor[first].time > span_of(floor) / 10) {
            ++first;
        }
        if (const double size = rise(floor[first], floor[last]); size > largest.size) {
            largest = {first, last, size};
        }
    }
    return largest;
}

void shrink(Series& floor, const Jump& jump, double size) {
    const Point base = floor[jump.first];
    for (std::size_t index = jump.first + 1; index < floor.size() && jump.size > 0; ++index) {
        const double risen = std::min(rise(base, floor[index]), jump.size);
        floor[index].value -= std::llround(risen * (1 - size / jump.size));
    }
}

/// Largest first.
using Jumps = std::array<Jump, 3>;

Jumps largest_jumps(Series floor) {
    Jumps jumps;
    for (Jump& jump : jumps) {
        jump = largest_jump(floor);
        shrink(floor, jump, 0);
    }
    return jumps;
}

/// A table that doubles grows in leaps that are ever larger and further apart. True if the next is not yet overdue.
bool is_doubling(Points floor, const Jumps& jumps) {
    const auto time_of = [&](const Jump& jump) {
        const auto is_halfway = [&](const Point& point) { return rise(floor[jump.first], point) >= jump.size / 2; };
        return std::ranges::find_if(floor.subspan(jump.first, jump.last - jump.first), is_halfway)->time;
    };
    const double gap = to_seconds(time_of(jumps[0]) - time_of(jumps[1]));
    const double gap_before = to_seconds(time_of(jumps[1]) - time_of(jumps[2]));
    return jumps[0].size > 1.4 * jumps[1].size && jumps[0].size < 5 * jumps[1].size &&
           jumps[1].size > 1.1 * jumps[2].size && jumps[2].size > jumps[1].size / 5 && gap > 1.1 * gap_before &&
           gap_before > gap / 5 && jumps[0].size > rise_of(floor) / 4 &&
           to_seconds(floor.back().time - time_of(jumps[0])) < 2.3 * gap;
}

/// Cuts the two largest jumps down to the size of the third if they stand out from it. Two alike and well apart are
/// kept, as the first two epochs of a leak would be; true is returned then.
bool remove_one_offs(Series& floor, const Jumps& jumps) {
    // Smaller leaps are part of growing, as when a table doubles.
    const double least = std::max(2.5 * jumps[2].size, jumps[2].size + 0.4 * (rise_of(floor) - jumps[0].size -
                                                                              jumps[1].size + 2 * jumps[2].size));
    const auto length_of = [&](const Jump& jump) {
        return to_seconds(std::max(floor[jump.last].time - floor[jump.first].time, span_of(floor) / 10));
    };
    // Over a long gap between two readings, a steady rise adds up to more.
    const auto stands_out = [&](const Jump& jump) {
        const double stretch = length_of(jump) / length_of(jumps[2]);
        return jump.size > least && (stretch < 1.5 || jump.size > 2.5 * stretch * jumps[2].size);
    };
    const Time apart = std::chrono::abs(floor[jumps[0].last].time - floor[jumps[1].last].time);
    if (stands_out(jumps[1]) && jumps[1].size > 0.85 * jumps[0].size && apart > span_of(floor) / 4) {
        return true;
    }
    for (Jump jump : std::span(jumps).first(2)) {
        if (stands_out(jump)) {
            jump.size = rise(floor[jump.first], floor[jump.last]);
            shrink(floor, jump, std::min(jump.size, jumps[2].size));
        }
    }
    return false;
}

/// The longest time in which the floor rose by no more than `little`.
TimeRange longest_pause(Points floor, double little) {
    TimeRange longest;
    for (std::size_t first = 0, last = 0; last < floor.size(); ++last) {
        while (rise(floor[first], floor[last]) > little) {
            ++first;
        }
        // A stair's tread lasts until the next point.
        const TimeRange pause{floor[first].time, floor[std::min(last + 1, floor.size() - 1)].time};
        longest = std::ranges::max(longest, pause, {}, &TimeRange::length);
    }
    return longest;
}

/// Without the start and the end in which the floor rose by no more than `little`.
Points rising_part(Points floor, double little) {
    const auto risen =
        std::ranges::find_if(floor, [&](const Point& point) { return rise(floor.front(), point) > little; });
    const auto stalled =
        std::find_if(risen, floor.end(), [&](const Point& point) { return rise(point, floor.back()) <= little; });
    return {std::prev(risen), std::next(stalled)};
}

/// Without a flat start that is longer than any pause in the rise.
Points from_onset(Points floor) {
    const double little = rise_of(floor) / 50;
    const Points rising = rising_part(floor, little);
    const Time lead = rising.front().time - floor.front().time;
    const bool starts_late = lead > span_of(floor) / 6 && lead > longest_pause(rising, little).length() * 3 / 2;
    return starts_late ? points_in(floor, {rising.front().time, Time::max()}) : floor;
}

/// What is left of a one-off leap must not pass for the first stair of something that comes much later.
Points after_long_pause(const Series& floor) {
    const TimeRange pause = longest_pause(floor, rise_of(floor) / 50);
    if (pause.length() <= span_of(floor) / 2 ||
        rise(*point_at(floor, pause.from), floor.back()) < rise_of(floor) / 16) {
        return floor;
    }
    return points_in(floor, {point_at(floor, pause.to - Time{1})->time, Time::max()});
}

/// When the floor came to a rest that is longer than any pause in the rise, if it did.
std::optional<Time> levelled_off_at(Points floor) {
    const double little = rise_of(floor) / 16;
    const Points rising = rising_part(floor, little);
    const Time rest = floor.back().time - rising.back().time;
    return rest >= span_of(floor) / 4 && rest > longest_pause(rising, little).length() * 5 / 4
               ? std::optional(rising.back().time)
               : std::nullopt;
}

/// 0 for a job that has no steps.
double steps_of(Points part, const StepsIn& steps_in) {
    return steps_in ? steps_in({part.front().time, part.back().time}).value_or(0) : 0;
}

/// A job often slows down as it grows. What each of its steps adds then stays the same, which is no cache's way.
bool keeps_pace_by_step(Points floor, const StepsIn& steps_in) {
    const double all = steps_of(floor, steps_in);
    return all > 0 && std::ranges::all_of(std::array{2, 4}, [&](int parts) {
               const Points late = last_part(floor, span_of(floor) / parts);
               const double steps = steps_of(late, steps_in);
               return steps >= std::max(fewest_steps, all / parts / greatest_slowing) &&
                      rise_of(late) / steps > same_pace * rise_of(floor) / all;
           });
}

/// How far above the floor the lowest points lie. A curve that goes nowhere touches its floor about ln(n) times, and
/// rises by no more than this; one that climbs touches it all along.
double scatter_above(Points points, Points floor) {
    std::vector<double> heights;
    for (std::size_t index = 0; index < points.size(); ++index) {
        heights.push_back(rise(floor[index], points[index]));
    }
    const auto rank = std::min(heights.size() - 1, static_cast<std::size_t>(2 * std::sqrt(heights.size())));
    std::ranges::nth_element(heights, heights.begin() + static_cast<std::ptrdiff_t>(rank));
    return heights[rank];
}

/// From one point to the next.
double usual_change(Points points) {
    std::vector<double> changes{0};
    for (std::size_t index = 1; index < points.size(); ++index) {
        changes.push_back(std::abs(rise(points[index - 1], points[index])));
    }
    std::ranges::nth_element(changes, changes.begin() + std::ssize(changes) / 2);
    return changes[changes.size() / 2];
}

/// A leak beneath a tall sawtooth touches the floor seldom, but on one straight line.
bool rests_on_a_line(Points points) {
    constexpr int parts = 4;
    const double slope = floor_slope(points);
    std::vector<double> lows;
    for (int part = 0; part < parts; ++part) {
        const Time start = points.front().time + span_of(points) * part / parts;
        if (const Points window = points_in(points, {start, start + span_of(points) / parts});
            window.size() >= fewest_points) {
            lows.push_back(height_along(lowest_along(window, slope), slope));
        }
    }
    return lows.size() == parts &&
           std::ranges::max(lows) - std::ranges::min(lows) < slope * to_seconds(span_of(points)) / 25;
}

/// Per second.
std::pair<double, double> rates_of_halves(Points floor) {
    const Points early = first_part(floor, span_of(floor) / 2);
    const auto rate = [](Points part) { return part.size() < 2 ? 0 : rise_of(part) / to_seconds(span_of(part)); };
    return {rate(early), rate(floor.subspan(early.size() - 1))};
}

/// For a floor of a few long treads: from the top of the first stair to that of the last, so that it does not matter
/// where on a tread the range begins and ends.
std::optional<double> rate_of_stairs(Points floor) {
    const double little = rise_of(floor) / 50;
    const Points rising = rising_part(floor, little);
    const Time tread = longest_pause(rising, little).length();
    const auto top = std::find_if(std::next(rising.begin()), rising.end(), [&](const Point& point) {
        return rise(point, points_in(floor, {point.time, point.time + tread / 2}).back()) <= little;
    });
    if (tread < span_of(floor) / 6 || top == rising.end() || rising.back().time - top->time < span_of(floor) / 2) {
        return std::nullopt;
    }
    const double rate = rise(*top, rising.back()) / to_seconds(rising.back().time - top->time);
    const double share = rate * to_seconds(span_of(floor)) / rise_of(floor);
    return share > 0.7 && share < 1.5 ? std::optional(rate) : std::nullopt;
}

Trend judge(Points points, double least, const StepsIn& steps_in) {
    Trend trend{.range = {points.front().time, points.back().time}, .threshold = least};
    Series whole_floor = floor_of(points);
    const double scatter = trend.scatter = scatter_above(points, whole_floor);
    // Readings beat against a sawtooth's teeth, which moves their lowest by up to one step.
    trend.threshold =
        std::max(least, rests_on_a_line(points) ? std::min(3 * scatter, 2 * usual_change(points)) : 3 * scatter);
    if (points.size() < fewest_points || rise_of(whole_floor) < trend.threshold) {
        return trend;
    }
    trend.growth = rise_of(whole_floor);
    const Jumps jumps = largest_jumps(whole_floor);
    const bool doubling = is_doubling(whole_floor, jumps);
    const bool few_steps = doubling || remove_one_offs(whole_floor, jumps);
    const double left = rise_of(whole_floor);
    const Points rest = left >= trend.threshold && left < trend.growth ? after_long_pause(whole_floor) : whole_floor;
    const Points floor = rise_of(rest) >= trend.threshold ? from_onset(rest) : Points{};
    if (floor.size() < fewest_points || span_of(floor) < shortest_growth) {
        trend.shape = Shape::Step;
        return trend;
    }
    const auto [early, late] = rates_of_halves(floor);
    const auto stairs = rate_of_stairs(floor);
    // A cache of random keys never quite stops, but slows down as no leak does.
    if (const auto levelled = levelled_off_at(floor);
        !doubling && (levelled || (!stairs && late < 0.3 * early)) && !keeps_pace_by_step(floor, steps_in)) {
        trend.shape = Shape::LevelledOff;
        trend.range = {floor.front().time, levelled.value_or(floor.back().time - span_of(floor) / 2)};
        return trend;
    }
    trend.shape = Shape::Growing;
    trend.range = {floor.front().time, floor.back().time};
    trend.growth = rise_of(floor);
    trend.rate = stairs.value_or(trend.growth / to_seconds(span_of(floor)));
    const double doubt = std::clamp(scatter / trend.growth, 0.1, 0.5);
    trend.slowest = std::clamp(late, trend.rate / 4, trend.rate * (1 - doubt));
    trend.fastest = std::max(late, trend.rate * (1 + doubt));
    trend.beyond_doubt = trend.growth > 3 * trend.threshold && late > early / 2 && !few_steps;
    return trend;
}

/// The range is chosen on other curves, and can end just after this one has been cleared away.
Points before_final_fall(Points points) {
    const Points body = first_part(points, span_of(points) * 9 / 10);
    const auto least = body.back().value - std::llround(2 * largest_fall(body));
    const Points kept(points.begin(),
                      std::find_if(body.end(), points.end(), [&](const Point& point) { return point.value < least; }));
    return points.back().value < least && kept.size() >= fewest_points ? kept : points;
}

/// A final rise may be one more spike or tooth, but only if it has lasted about as long as those before it.
Time end_on_floor(Points points) {
    const Series floor = floor_of(points);
    const double near = largest_fall(points) / 8;
    Time longest_away{};
    Time touched = points.front().time;
    for (std::size_t index = 0; index < points.size(); ++index) {
        if (rise(floor[index], points[index]) <= near) {
            longest_away = std::max(longest_away, points[index].time - std::exchange(touched, points[index].time));
        }
    }
    // Teeth differ in length, so one that starts from a deep fall may last three times as long as any before.
    const Points recent = last_part(points, std::min(longest_away * 3, span_of(points) / 2));
    const auto trough = std::adjacent_find(recent.rbegin(), recent.rend(), [&](const Point& late, const Point& early) {
        return rise(late, early) > 2 * near && rise(*point_at(floor, late.time), late) <= near;
    });
    const Time reach = trough == recent.rend() ? Time{} : points.back().time - trough->time;
    const Points ending = last_part(points, std::max(longest_away * 3 / 2, reach));
    const Time lowest = lowest_along(ending, floor_slope(points)).time;
    // A ripple on the plateau that a tall rise has ended in is no tooth: the plateau is what tells a cache from a leak.
    const bool is_tooth = reach > Time{} && largest_fall(points) > rise_of(floor) / 20 &&
                          rise(*trough, *point_at(floor, trough->time + reach * 3 / 4)) > near / 2 &&
                          rise(*trough, points.back()) <= 3 * largest_fall(points);
    return std::min(std::max(snap_end(points, Ending::Exited), lowest), is_tooth ? trough->time : Time::max());
}

Points on_the_floor(Points points) {
    points = before_final_fall(points);
    const Points to_end = points_in(points, {Time::min(), end_on_floor(points)});
    return points_in(to_end, {snap_start(to_end), Time::max()});
}

}  // namespace

bool only_slows_down(Points floor, Time bend, const StepsIn& steps_in) {
    const Points early = points_in(floor, {Time::min(), bend});
    const Points late = points_in(floor, {bend, Time::max()});
    if (early.size() < 2 || late.size() < 2) {
        return false;
    }
    const double before = steps_of(early, steps_in);
    const double after = steps_of(late, steps_in);
    return std::min(before, after) >= fewest_steps &&
           greatest_slowing * after / to_seconds(span_of(late)) >= before / to_seconds(span_of(early)) &&
           rise_of(late) / after > same_pace * rise_of(early) / before;
}

Trend find_trend(Points points, double least, const StepsIn& steps_in) {
    if (points.size() < fewest_points) {
        return {.threshold = least};
    }
    points = on_the_floor(points);
    const Trend whole = judge(points, least, steps_in);
    if (whole.shape == Shape::Flat) {
        return whole;
    }
    // A large cache or step can hide a leak that goes on after it, or be taken for part of it; or a leak can have
    // started only lately. The tail counts if it keeps its pace, which a cache's last few entries do not.
    const Time rest = whole.grows()                ? whole.range.length() / 2
                      : whole.shape == Shape::Step ? span_of(points) / 3
                                                   : std::clamp((points.back().time - whole.range.to) * 4 / 5,
                                                                span_of(points) / 3, span_of(points) / 2);
    const Points tail = last_part(points, rest);
    const Trend later = tail.size() >= 2 * fewest_points ? judge(tail, whole.threshold, {}) : Trend{};
    const auto [early, late] = rates_of_halves(floor_of(tail));
    const bool keeps_pace =
        later.grows() && later.range.length() > rest * 3 / 4 && late > 0.75 * early && early > 0.5 * late;
    if (!keeps_pace || !whole.grows()) {
        return keeps_pace ? later : whole;
    }
    const bool starts_with_a_cache =
        later.rate < 0.6 * whole.rate &&
        !only_slows_down(floor_of(points_in(points, whole.range)), later.range.from, steps_in);
    return starts_with_a_cache ? later : whole;
}

}  // namespace memtide::analysis
