#include <algorithm>

#include "analysis/attribution/attribution.hpp"

namespace memtide::analysis {
namespace {

std::optional<Forecast> forecast_for(const DetectorContext& context, const Image& image, const ProcessLimit& limit) {
    const Series room = context.series_of(image, {limit.room});
    if (room.size() < 2) {
        return std::nullopt;
    }
    Series used;
    for (const Point& point : room) {
        const std::int64_t taken = room.front().value - point.value;
        used.push_back({point.time, taken, taken, taken});
    }
    // Address space may be taken in a few large steps, however steadily those are filled.
    const Trend trend = context.trend_of(used, least_growth);
    const double mean = static_cast<double>(used.back().value) / to_seconds(span_of(used));
    const Time end = room.back().time;
    return forecast(limit.at(context.capture(), image.id, end), end, trend.grows() ? trend.slowest : mean,
                    trend.grows() ? trend.fastest : mean, largest_fall(used));
}

}  // namespace

void forecast_process_limits(const DetectorContext& context, Findings& findings) {
    for (Finding& finding : findings) {
        if (!finding.forecast || finding.forecast->limit.kind > LimitKind::Ram) {
            continue;
        }
        for (const Image* image : context.images()) {
            if (!finding.is_in(image->pid)) {
                continue;
            }
            for (const ProcessLimit& limit : process_limits) {
                finding.forecast = sooner(finding.forecast, forecast_for(context, *image, limit));
            }
        }
    }
}

std::optional<Forecast> nearest_limit(const Findings& findings) {
    std::optional<Forecast> nearest;
    std::optional<Forecast> memory;
    const auto together = [](Time one, Time other) {
        return one + other == Time{} ? Time{}
                                     : from_seconds(to_seconds(one) * to_seconds(other) / to_seconds(one + other));
    };
    for (const Finding& finding : findings) {
        if (const auto& own = finding.forecast; own && own->limit.kind <= LimitKind::Ram) {
            memory = memory ? Forecast{own->limit, own->from, together(memory->soonest, own->soonest),
                                       together(memory->latest, own->latest)}
                            : own;
        } else {
            nearest = sooner(nearest, own);
        }
    }
    return sooner(memory, nearest);
}

}  // namespace memtide::analysis
