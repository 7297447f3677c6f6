#include "analysis/queries/limits.hpp"

#include <algorithm>
#include <cmath>

namespace memtide::analysis {
namespace {

std::optional<std::int64_t> value_at(const store::CaptureReader& capture, Metric metric, Time time,
                                     Subject subject = {}) {
    const Series around = capture.series(metric, subject, {time, time}, 1);
    return around.empty() ? std::nullopt : std::optional(point_at(around, time).value_or(around.front()).value);
}

MetricValues values_at(const store::CaptureReader& capture, Time time, Subject subject = {}) {
    return [&capture, time, subject](Metric metric) { return value_at(capture, metric, time, subject); };
}

}  // namespace

std::optional<Limit> memory_limit(const store::CaptureReader& capture, Time time) {
    return memtide::memory_limit(values_at(capture, time));
}

std::optional<Limit> shm_limit(const store::CaptureReader& capture, Time time) {
    return memtide::shm_limit(values_at(capture, time));
}

std::optional<Limit> gpu_limit(const store::CaptureReader& capture, const Gpu& gpu, Time time) {
    return memtide::gpu_limit(gpu.total, values_at(capture, time, {.gpu = gpu.id}));
}

std::optional<Limit> descriptor_limit(const store::CaptureReader& capture, ImageId image, Time time) {
    return limit_of(LimitKind::Descriptors, value_at(capture, Metric::DescriptorLimit, time, {image}),
                    value_at(capture, Metric::Descriptors, time, {image}));
}

std::optional<Limit> ProcessLimit::at(const store::CaptureReader& capture, ImageId image, Time time) const {
    return limit_with_room(kind, value_at(capture, size, time, {image}), value_at(capture, room, time, {image}));
}

std::optional<Forecast> forecast(const std::optional<Limit>& limit, Time from, double slowest, double fastest,
                                 double spikes) {
    if (!limit || slowest <= 0 || fastest < slowest) {
        return std::nullopt;
    }
    constexpr double century = 100 * 365 * 86400.0;
    const auto room = static_cast<double>(limit->room);
    return Forecast{*limit, from, from_seconds(std::clamp((room - spikes) / fastest, 0.0, century)),
                    from_seconds(std::min(room / slowest, century))};
}

std::optional<Forecast> sooner(const std::optional<Forecast>& one, const std::optional<Forecast>& other) {
    return one && (!other || one->soonest <= other->soonest) ? one : other;
}

}  // namespace memtide::analysis
