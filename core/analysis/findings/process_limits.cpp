#include "analysis/findings/process_limits.hpp"

#include <algorithm>

namespace memtide::analysis {
namespace {

std::optional<Forecast> forecast_for(const Evidence& evidence, const Image& image, const ProcessLimit& limit) {
    const Series room = evidence.series_of(image, {limit.room});
    if (room.size() < 2) {
        return std::nullopt;
    }
    Series used;
    for (const Point& point : room) {
        const std::int64_t taken = room.front().value - point.value;
        used.push_back({point.time, taken, taken, taken});
    }
    // Address space may be taken in a few large steps, however steadily those are filled.
    const Trend trend = evidence.trend_of(used, least_growth);
    const double mean = static_cast<double>(used.back().value) / to_seconds(span_of(used));
    const Time end = room.back().time;
    return forecast(limit.at(evidence.capture(), image.id, end), end, trend.grows() ? trend.slowest : mean,
                    trend.grows() ? trend.fastest : mean, largest_fall(used));
}

}  // namespace

void forecast_process_limits(const Evidence& evidence, Findings& findings) {
    for (Finding& finding : findings) {
        if (!finding.forecast || finding.forecast->limit.kind > LimitKind::Ram) {
            continue;
        }
        for (const Image* image : evidence.images()) {
            if (std::ranges::count(finding.processes, image->pid) == 0) {
                continue;
            }
            for (const ProcessLimit& limit : process_limits) {
                finding.forecast = sooner(finding.forecast, forecast_for(evidence, *image, limit));
            }
        }
    }
}

std::optional<Limit> limit_that_refused(const store::CaptureReader& capture, const Request& request) {
    for (const ProcessLimit& each : process_limits) {
        // The last reading is a moment older than the request.
        if (const auto limit = each.at(capture, request.image, request.time);
            limit && limit->room < request.size.count + limit->size / 10) {
            return limit;
        }
    }
    return std::nullopt;
}

}  // namespace memtide::analysis
