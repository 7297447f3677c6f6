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

std::optional<Limit> limit_of(LimitKind kind, std::optional<std::int64_t> size, std::optional<std::int64_t> used) {
    if (!size || !used || *size <= 0) {
        return std::nullopt;
    }
    return Limit{kind, *size, std::max<std::int64_t>(0, *size - *used)};
}

std::optional<Limit> limit_with_room(LimitKind kind, std::optional<std::int64_t> size,
                                     std::optional<std::int64_t> room) {
    return limit_of(kind, size, size && room ? std::optional(*size - *room) : std::nullopt);
}

}  // namespace

std::optional<Limit> memory_limit(const store::CaptureReader& capture, Time time) {
    const auto value = [&](Metric metric) { return value_at(capture, metric, time); };
    const auto cgroup = limit_with_room(LimitKind::Cgroup, value(Metric::CgroupLimit), value(Metric::CgroupRoom));
    const auto ram = limit_with_room(LimitKind::Ram, value(Metric::MemoryTotal), value(Metric::Available));
    return cgroup && (!ram || cgroup->room <= ram->room) ? cgroup : ram;
}

std::optional<Limit> shm_limit(const store::CaptureReader& capture, Time time) {
    return limit_of(LimitKind::DevShm, value_at(capture, Metric::ShmSize, time),
                    value_at(capture, Metric::ShmUsed, time));
}

std::optional<Limit> gpu_limit(const store::CaptureReader& capture, const Gpu& gpu, Time time) {
    const auto value = [&](Metric metric) { return value_at(capture, metric, time, {.gpu = gpu.id}); };
    const auto used = value(Metric::GpuUsed);
    return limit_of(LimitKind::Gpu, gpu.total.value_or(Bytes{}).count,
                    used ? std::optional(*used + value(Metric::GpuReserved).value_or(0)) : std::nullopt);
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
