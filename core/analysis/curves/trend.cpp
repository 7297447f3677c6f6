#include "analysis/curves/trend.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/curves/cohorts.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

/// Growth has to last for this part of the range.
constexpr double telling_part = 0.25;
/// What a leak is tested against: a cache whose second half gains this part of what its first half did.
constexpr double pace_of_a_cache = 0.25;
/// Even exact figures count as no more samples than this, since no job keeps a perfect pace.
constexpr double most_samples = 400;

/// The logarithm of how much likelier the split between two halves is at an even pace than at that of a cache. `span`
/// is their part of the whole range, since a cache slows down less over a shorter time.
double evidence_for_even_pace(double late_share, double samples, double span) {
    const double ratio = std::pow(pace_of_a_cache, span);
    const double expected = ratio / (1 + ratio);
    return samples * (late_share * std::log(0.5 / expected) + (1 - late_share) * std::log(0.5 / (1 - expected)));
}

struct Bounds {
    double least = 0;
    /// One standard error of any sum of gains, beyond their own.
    double resolution = 0;
    Time shortest = 2s;
};

/// Judges the gains between two points of progress.
Trend judge_window(std::span<const Gain> all, double from, double to, const Progress& progress, Bounds bounds) {
    const double least = bounds.least;
    Trend trend{.range = {progress.time_at(from), progress.range().to}, .threshold = least};
    std::vector<Gain> gains;
    std::ranges::copy_if(all, std::back_inserter(gains),
                         [&](const Gain& gain) { return gain.at > from && gain.at <= to; });
    const Gain with_loads = sum_of(gains);
    const int bursts = remove_loads(gains, from, to);
    const Gain total = sum_of(gains);
    const double error = std::hypot(std::sqrt(std::max(total.variance, 0.0)), bounds.resolution);
    trend.threshold = std::max(least, 3 * error);
    // What is too young to judge is taken to go on like the rest.
    const double projected = total.amount * (1 - from) / (to - from);
    const Cohorts cohorts(gains, (to - from) / 16);
    if (bursts < 3 || cohorts.count() < 3 || projected < least || total.amount < 2 * error) {
        trend.growth = with_loads.amount;
        const bool is_load = with_loads.amount - total.amount > total.amount || bursts < 3;
        const double least_load = std::max({least, 3 * error, 3 * std::sqrt(std::max(with_loads.variance, 0.0))});
        trend.shape = is_load && with_loads.amount >= least_load ? Shape::Load : Shape::Flat;
        return trend;
    }

    const double span = cohorts.end() - cohorts.start();
    const double rest = to - cohorts.end_of_rise();
    const bool is_overdue = rest > cohorts.longest_expected_pause();
    const double late_share = cohorts.share_after(cohorts.start() + span / 2);
    const double samples = 1 / (std::pow(error / total.amount, 2) + 1 / most_samples);
    const double evidence = evidence_for_even_pace(late_share, samples, std::min(span, 1.0));
    trend.range.from = progress.time_at(std::max(from, cohorts.start()));
    trend.growth = total.amount;
    trend.error = error;
    if (span < telling_part) {
        trend.shape = Shape::Load;
        return trend;
    }
    const Time time_at_rest = progress.time_at(to) - progress.time_at(cohorts.end_of_rise());
    const bool has_stopped = is_overdue && (rest >= (to - from) / 5 ||
                                            (rest >= (to - from) / 8 && time_at_rest >= trend.range.length() / 4));
    if (has_stopped || evidence < -1) {
        trend.shape = Shape::LevelledOff;
        trend.range.to = progress.time_at(is_overdue ? cohorts.end_of_rise() : cohorts.start() + span / 2);
        return trend;
    }

    trend.shape = evidence > 1 && total.amount >= 3 * error ? Shape::Growing : Shape::Unclear;
    const double per_progress = cohorts.amount() / span;
    const double last = is_overdue ? cohorts.end() : 1;
    const double first = std::max(from, cohorts.start());
    trend.range.to = progress.time_at(last);
    trend.growth = per_progress * (last - first);
    trend.rate = trend.growth / to_seconds(std::max(trend.range.length(), Time{1}));
    const double doubt = std::clamp(2 * error / total.amount, 0.1, 0.5);
    const Time late_time = progress.time_at(cohorts.end()) - progress.time_at(cohorts.start() + span / 2);
    const double late_rate = late_share * cohorts.amount() / to_seconds(std::max(late_time, Time{1}));
    trend.slowest = std::clamp(late_rate, trend.rate / 4, trend.rate * (1 - doubt));
    trend.fastest = std::max(late_rate, trend.rate * (1 + doubt));
    trend.beyond_doubt = trend.growth > 3 * least && evidence > 5 && bursts > 3 && rest < (to - from) / 8 + span / 8;
    return trend;
}

/// A load or a cache can hide a leak that goes on after it, so the later parts are judged by themselves too. A
/// longer part that grows too stands for a later one if it has the same pace, or much more of the growth.
Trend judge_gains(std::span<const Gain> gains, double until, const Progress& progress, Bounds bounds) {
    const Trend whole = judge_window(gains, 0, until, progress, bounds);
    const auto pace = [&](const Trend& trend) {
        return trend.growth / (progress.at(trend.range.to) - progress.at(trend.range.from));
    };
    const auto adds_to = [&](const Trend& longer, const Trend& later) {
        return std::abs(pace(longer) / pace(later) - 1) < 0.2 + 2 * later.error / later.growth ||
               longer.growth > 1.5 * later.growth;
    };
    // A rise that pauses and then goes on at its average pace is as long as both of its parts.
    const auto resumes = [&](const Trend& later) {
        return whole.shape == Shape::LevelledOff && later.grows() &&
               std::abs(pace(later) * until / whole.growth - 1) < 0.3;
    };
    std::optional<Trend> growing;
    std::optional<Trend> unclear;
    for (const double part : {1.0 / 3, 0.5, 1.0}) {
        const Trend trend = part < 1 ? judge_window(gains, until * (1 - part), until, progress, bounds) : whole;
        if (trend.range.to - (resumes(trend) ? whole : trend).range.from < bounds.shortest) {
            continue;
        }
        growing = trend.grows() && (!growing || adds_to(trend, *growing)) ? trend : growing;
        unclear = trend.shape == Shape::Unclear ? trend : unclear;
    }
    if (growing || unclear) {
        return growing ? *growing : *unclear;
    }
    return whole.shape > Shape::LevelledOff
               ? Trend{.shape = Shape::Load, .range = whole.range, .growth = whole.growth, .threshold = whole.threshold}
               : whole;
}

std::vector<Gain> gains_of(std::span<const Life> lives, const Progress& progress) {
    std::vector<Gain> gains;
    for (const Life& life : lives) {
        if (life.died.value_or(Time::max()) > progress.range().to && life.amount > 0) {
            gains.push_back({progress.at(life.born), life.amount, life.variance, life.continues});
        }
    }
    std::ranges::sort(gains, {}, &Gain::at);
    return gains;
}

/// The time by which that share of the amount has come.
Time quantile_of(std::vector<std::pair<Time, double>> amounts, double share) {
    std::ranges::sort(amounts);
    double left = 0;
    for (const auto& [time, amount] : amounts) {
        left += share * amount;
    }
    const auto reached = std::ranges::find_if(amounts, [&](const auto& each) { return (left -= each.second) <= 0; });
    return reached != amounts.end() ? reached->first : amounts.back().first;
}

/// A fit through teeth that have few readings each can slope by chance. Growth lifts the feet of the teeth too.
bool keeps_falling_back(Points lows, const Trend& trend) {
    Series feet;
    std::int64_t top = lows.front().value;
    for (std::size_t index = 1; index < lows.size(); ++index) {
        top = std::max(top, lows[index].value);
        const bool is_low = index + 1 == lows.size() || lows[index + 1].value > lows[index].value;
        if (is_low && static_cast<double>(top - lows[index].value) > trend.growth / 3) {
            feet.push_back(lows[index]);
            top = lows[index].value;
        }
    }
    if (feet.size() < 3 || span_of(feet) < trend.range.length() / 2) {
        return false;
    }
    const auto [lowest, highest] = std::ranges::minmax(feet, {}, &Point::value);
    // A last tooth that outgrows the others may be one that is never freed.
    const Point earlier_top =
        std::ranges::max(points_in(lows, {lows.front().time, feet.back().time}), {}, &Point::value);
    // The feet can show only the growth of the time that they span.
    return static_cast<double>(highest.value - lowest.value) < trend.rate * to_seconds(span_of(feet)) / 2 &&
           static_cast<double>(top - earlier_top.value) < trend.growth / 2;
}

}  // namespace

Trend at_rate(Trend trend, double rate) {
    for (double* figure : {&trend.growth, &trend.error, &trend.slowest, &trend.fastest}) {
        *figure *= trend.rate != 0 ? rate / trend.rate : 0;
    }
    trend.rate = rate;
    return trend;
}

Trend judge_lives(std::span<const Life> lives, const Progress& progress, double least, double resolution) {
    const TimeRange range = progress.range();
    // Blocks that are younger than the usual lifetime may yet die.
    const double until = progress.at(range.to - usual_lifetime(lives, range));
    if (until < 1.0 / 3) {
        return {.range = range, .threshold = least};
    }
    return judge_gains(gains_of(lives, progress), until, progress, {least, resolution});
}

Trend judge_curve(Points points, double least, const StepsIn& steps_in, double sample_size) {
    if (points.size() < 4) {
        return {.threshold = least};
    }
    const CurveModel model = fit_curve(points, least);
    std::vector<Life> lives = lives_of(model);
    for (Life& life : lives) {
        life.variance += life.amount * sample_size;
    }
    // A low lies up to a stretch before the end of the curve, and nothing can be born after the last.
    const TimeRange judged{model.points.front().time, model.points.back().time};
    // The bottom of a tooth lies anywhere between two lows.
    const bool has_teeth = usual_lifetime(lives, judged) > Time{};
    Trend trend = judge_lives(lives, Progress(judged, steps_in), least,
                              std::max(1.4 * model.noise, has_teeth ? model.usual_step : 0));
    if (trend.rate > 0) {
        trend.range = {trend.range.from <= judged.from ? points.front().time : trend.range.from,
                       trend.range.to >= judged.to ? points.back().time : trend.range.to};
        trend.growth = trend.rate * to_seconds(trend.range.length());
        if (keeps_falling_back(model.lows, trend)) {
            return {.range = judged, .threshold = std::max(trend.threshold, trend.growth)};
        }
    }
    return trend;
}

double amount_that_expires(std::span<const Life> lives, TimeRange range) {
    constexpr std::size_t fewest = 32;
    std::vector<std::pair<Time, double>> ages_at_death;
    std::vector<std::pair<Time, double>> ages_at_end;
    double alive = 0;
    for (const Life& life : lives) {
        if (life.died.value_or(Time::max()) <= range.to) {
            ages_at_death.emplace_back(*life.died - life.born, life.amount);
        } else if (life.born <= range.to) {
            ages_at_end.emplace_back(range.to - life.born, life.amount);
            alive += life.amount;
        }
    }
    // A block that dies young is a temporary, and is never much of what is live.
    std::erase_if(ages_at_death, [&](const auto& death) { return death.first < range.length() / 16; });
    if (ages_at_death.size() < fewest || ages_at_end.size() < fewest) {
        return 0;
    }
    const Time longest = quantile_of(ages_at_death, 0.1) * 11 / 10;
    return quantile_of(ages_at_death, 0.9) <= longest && quantile_of(ages_at_end, 0.98) <= longest ? alive : 0;
}

std::optional<Buildup> find_buildup(std::span<const Life> lives, TimeRange range, double least) {
    const auto ends_in_range = [&](const Life& life) { return life.died >= range.from && life.died <= range.to; };
    std::vector<std::pair<Time, double>> changes;
    for (const Life& life : lives) {
        if (ends_in_range(life)) {
            changes.insert(changes.end(), {{life.born, life.amount}, {*life.died, -life.amount}});
        }
    }
    std::ranges::sort(changes);
    double level = 0;
    double height = 0;
    Time top{};
    for (const auto& [time, change] : changes) {
        level += change;
        top = level > height ? time : top;
        height = std::max(height, level);
    }
    if (height < least) {
        return std::nullopt;
    }

    std::vector<Life> pile;
    std::vector<std::pair<Time, double>> births;
    std::vector<std::pair<Time, double>> deaths;
    for (const Life& life : lives) {
        if (ends_in_range(life) && life.born <= top && *life.died > top) {
            pile.push_back(life);
            births.emplace_back(life.born, life.amount);
            deaths.emplace_back(*life.died, life.amount);
        }
    }
    if (pile.empty()) {
        return std::nullopt;
    }
    const Progress rise({quantile_of(births, 0) - Time{1}, top});
    Buildup buildup{judge_gains(gains_of(pile, rise), 1, rise, {.least = least, .shortest = 1s})};
    // In a cache the oldest die one by one.
    const bool dies_together = quantile_of(deaths, 0.8) - quantile_of(deaths, 0.2) < rise.range().length() / 4;
    if (!buildup.rise.grows() || !dies_together) {
        return std::nullopt;
    }
    buildup.rise.range = rise.range();
    buildup.rise.growth = height;
    level = 0;
    bool is_high = false;
    for (const auto& [time, change] : changes) {
        level += change;
        buildup.count += !is_high && level > height / 2 ? 1 : 0;
        is_high = level > (is_high ? height / 4 : height / 2);
    }
    return buildup;
}

}  // namespace memtide::analysis
