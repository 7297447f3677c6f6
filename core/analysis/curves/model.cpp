#include "analysis/curves/model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace memtide::analysis {
namespace {

double quantile_in(std::vector<double> values, double share) {
    std::ranges::sort(values);
    return values.empty() ? 0 : values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
}

/// A low is taken from a few points where there are enough, so that no single reading decides it. Its `max` is the
/// next reading above it.
Series lows_of(Points points) {
    const std::int64_t stretches = std::clamp<std::int64_t>(std::ssize(points) / 4, 16, 64);
    const TimeRange whole{points.front().time, points.back().time};
    Series lows;
    for (std::int64_t stretch = 1; !points.empty(); ++stretch) {
        const Time end = stretch < stretches ? whole.from + whole.length() / stretches * stretch : whole.to;
        const Points inside =
            points.size() + lows.size() <= 16 ? points.first(1) : points_in(points, {whole.from, end});
        Series sorted(inside.begin(), inside.end());
        std::ranges::stable_sort(sorted, {}, &Point::value);
        if (!sorted.empty()) {
            const std::size_t rank = (sorted.size() + 2) / 8;
            lows.push_back(sorted[rank]);
            lows.back().max = sorted[std::min(rank + 1, sorted.size() - 1)].value;
        }
        points = points.subspan(std::max<std::size_t>(inside.size(), stretch >= stretches ? 1 : 0));
    }
    return lows;
}

/// One low that stands out from both of its neighbours is a spike or a dip. Dips that recur are the feet of teeth.
Series without_outliers(const Series& lows) {
    std::vector<std::int64_t> offsets(lows.size());
    for (std::size_t index = 1; index + 1 < lows.size(); ++index) {
        const auto [lower, higher] = std::minmax(lows[index - 1].value, lows[index + 1].value);
        offsets[index] = std::clamp(lows[index].value, lower, higher) - lows[index].value;
    }
    // The last has no neighbour after it, so the next reading above it is the witness.
    if (lows.size() > 1 && lows.back().max >= lows[lows.size() - 2].value) {
        offsets.back() = std::max<std::int64_t>(lows[lows.size() - 2].value - lows.back().value, 0);
    }
    // On a slope, an outlier makes its neighbour stand out a little too.
    const std::vector<std::int64_t> apparent = offsets;
    for (std::size_t index = 1; index + 1 < lows.size(); ++index) {
        const std::int64_t beside = std::max(std::abs(apparent[index - 1]), std::abs(apparent[index + 1]));
        offsets[index] = std::abs(apparent[index]) < beside / 2 ? 0 : apparent[index];
    }
    Series filled = lows;
    for (std::size_t index = 0; index < lows.size(); ++index) {
        const auto is_alike = [&](std::int64_t other) { return other > offsets[index] / 3; };
        if (offsets[index] > 0 && std::ranges::count_if(apparent, is_alike) >= 3) {
            continue;
        }
        // A deep dip that was only lifted to its lower neighbour would leave a pause and a leap in an even rise.
        const bool is_deep = index > 0 && index + 1 < lows.size() &&
                             offsets[index] > std::abs(lows[index + 1].value - lows[index - 1].value) / 2;
        filled[index].value =
            is_deep ? std::midpoint(lows[index - 1].value, lows[index + 1].value) : lows[index].value + offsets[index];
    }
    return filled;
}

/// A least-squares line that takes one point at a time.
class Line {
public:
    void add(const Point& point) {
        const double seconds = to_seconds(point.time);
        const auto value = static_cast<double>(point.value);
        const double time_offset = seconds - mean_time_;
        const double value_offset = value - mean_value_;
        count_ += 1;
        mean_time_ += time_offset / count_;
        mean_value_ += value_offset / count_;
        time_squares_ += time_offset * (seconds - mean_time_);
        products_ += time_offset * (value - mean_value_);
        value_squares_ += value_offset * (value - mean_value_);
    }

    double slope() const { return time_squares_ > 0 ? products_ / time_squares_ : 0; }
    double at(Time time) const { return mean_value_ + slope() * (to_seconds(time) - mean_time_); }
    double squared_error() const { return std::max(0.0, value_squares_ - slope() * products_); }

    /// Both in units of one point's variance.
    double variance_of_slope() const { return time_squares_ > 0 ? 1 / time_squares_ : 0; }
    double variance_at(Time time) const {
        return 1 / count_ + std::pow(to_seconds(time) - mean_time_, 2) * variance_of_slope();
    }

private:
    double count_ = 0;
    double mean_time_ = 0;
    double mean_value_ = 0;
    double time_squares_ = 0;
    double products_ = 0;
    double value_squares_ = 0;
};

/// The split with the least squared error, where each piece costs `penalty`.
std::vector<Points> split_into_pieces(Points lows, double penalty) {
    std::vector<double> cost(lows.size() + 1, std::numeric_limits<double>::infinity());
    std::vector<std::size_t> start_of_last(lows.size() + 1);
    cost[0] = 0;
    for (std::size_t start = 0; start < lows.size(); ++start) {
        Line line;
        for (std::size_t end = start + 1; end <= lows.size(); ++end) {
            line.add(lows[end - 1]);
            if (const double total = cost[start] + line.squared_error() + penalty; total < cost[end]) {
                cost[end] = total;
                start_of_last[end] = start;
            }
        }
    }
    std::vector<Points> pieces;
    for (std::size_t end = lows.size(); end > 0; end = start_of_last[end]) {
        pieces.insert(pieces.begin(), lows.subspan(start_of_last[end], end - start_of_last[end]));
    }
    return pieces;
}

/// Falls that follow each other are one.
struct Fall {
    std::size_t first = 0;
    std::size_t last = 0;
    double size = 0;
};

std::optional<Fall> unrelated_fall(std::span<const FittedPoint> points) {
    std::vector<Fall> falls{{}, {}};
    for (std::size_t index = 1; index < points.size(); ++index) {
        if (const double drop = points[index - 1].value - points[index].value; drop > 0) {
            Fall& fall = falls.back().size > 0 && falls.back().last + 1 == index ? falls.back()
                                                                                 : falls.emplace_back(Fall{index});
            fall.last = index;
            fall.size += drop;
        }
    }
    std::ranges::stable_sort(falls, std::greater{}, &Fall::size);
    const Fall& largest = falls.front();
    if (largest.size <= 4 * falls[1].size || largest.last - largest.first > points.size() / 8) {
        return std::nullopt;
    }
    const bool undoes_the_rise = std::abs(points.front().value - points[largest.last].value) < largest.size / 4;
    const double just_before = points[largest.first - std::min<std::size_t>(largest.first, 3)].value;
    return undoes_the_rise || points[largest.last].value >= just_before ? std::nullopt : std::optional(largest);
}

}  // namespace

CurveModel fit_curve(Points points, double least) {
    if (points.empty()) {
        return {};
    }
    const Series raw = lows_of(points);
    const Series lows = without_outliers(raw);
    std::vector<double> gaps;
    std::vector<double> steps;
    for (std::size_t index = 1; index < lows.size(); ++index) {
        gaps.push_back(static_cast<double>(raw[index].max - raw[index].value));
        steps.push_back(std::abs(static_cast<double>(lows[index].value - lows[index - 1].value)));
    }
    // For normal noise, the median distance from the neighbours' line is 0.83 of a standard deviation. Few lows can
    // line up by chance, which the gaps to the readings above them still show.
    CurveModel model{.noise = std::max({roughness_of(lows) / 0.83, quantile_in(gaps, 0.25), least / 32}),
                     .usual_step = quantile_in(steps, 0.5),
                     .lows = raw};
    const double variance = model.noise * model.noise;
    double variance_at_end = 0;
    for (const Points piece : split_into_pieces(lows, 3 * std::log(static_cast<double>(lows.size()) + 1) * variance)) {
        Line line;
        for (const Point& low : piece) {
            line.add(low);
        }
        // A line would hide that a clear rise is slowing down, so there the lows stand for themselves.
        const bool rises = line.slope() * to_seconds(span_of(piece)) > 6 * model.noise;
        const auto value_at = [&](const Point& low) {
            return rises ? static_cast<double>(low.value) : line.at(low.time);
        };
        model.points.push_back({piece.front().time, value_at(piece.front()),
                                variance * (variance_at_end + line.variance_at(piece.front().time))});
        for (const Point& low : piece.subspan(1)) {
            const double seconds = to_seconds(low.time - model.points.back().time);
            model.points.push_back(
                {low.time, value_at(low), variance * line.variance_of_slope() * to_seconds(span_of(piece)) * seconds});
        }
        variance_at_end = line.variance_at(piece.back().time);
    }
    return model;
}

std::vector<Life> lives_of(const CurveModel& model) {
    const auto unrelated = unrelated_fall(model.points);
    std::vector<Life> dead;
    std::vector<Life> alive;
    for (std::size_t index = 1; index < model.points.size(); ++index) {
        const FittedPoint& point = model.points[index];
        const double change = point.value - model.points[index - 1].value;
        if (change > 0) {
            const bool continues = index > 1 && model.points[index - 1].value - model.points[index - 2].value >
                                                    std::max(change / 4, 3 * model.noise);
            alive.push_back({point.time, std::nullopt, change, point.variance, continues});
        }
        const bool is_unrelated = unrelated && index >= unrelated->first && index <= unrelated->last;
        for (double left = is_unrelated ? 0 : -change; left > 0 && !alive.empty();) {
            Life& youngest = alive.back();
            const double part = std::min(left, youngest.amount);
            const double variance = youngest.variance * part / youngest.amount;
            dead.push_back({youngest.born, point.time, part, variance});
            left -= part;
            youngest.amount -= part;
            youngest.variance -= variance;
            if (youngest.amount <= 0) {
                alive.pop_back();
            }
        }
    }
    dead.insert(dead.end(), alive.begin(), alive.end());
    return dead;
}

Time usual_lifetime(std::span<const Life> lives, TimeRange range) {
    double surviving = 0;
    std::vector<std::pair<Time, double>> deaths;
    for (const Life& life : lives) {
        if (!life.died || *life.died > range.to) {
            surviving += life.born > range.from ? life.amount : 0;
        } else {
            deaths.emplace_back(*life.died - life.born, life.amount);
        }
    }
    std::ranges::sort(deaths, std::greater{});
    double older = 0;
    for (const auto& [age, amount] : deaths) {
        older += amount;
        if (older > surviving / 4) {
            return age;
        }
    }
    return {};
}

}  // namespace memtide::analysis
