#include "analysis/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/quantities.hpp"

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

std::string describe_spans(Time soonest, Time latest) {
    constexpr std::array<std::pair<double, std::string_view>, 4> units{
        {{86400, "days"}, {3600, "h"}, {60, "min"}, {1, "s"}}};
    const auto* unit = std::find_if(units.begin(), units.end() - 1,
                                    [&](const auto& each) { return to_seconds(latest) >= 3 * each.first; });
    const auto low = std::llround(std::floor(to_seconds(soonest) / unit->first));
    const auto high = std::max(low + 1, std::llround(std::ceil(to_seconds(latest) / unit->first)));
    return low == 0 ? fmt::format("within {} {}", high, unit->second)
                    : fmt::format("in {} to {} {}", low, high, unit->second);
}

}  // namespace

std::string describe(const Limit& limit) {
    const std::string size = format_bytes({limit.size});
    switch (limit.kind) {
        case LimitKind::Cgroup:
            return "the cgroup's limit of " + size;
        case LimitKind::Ram:
            return "the machine's " + size + " of RAM";
        case LimitKind::DevShm:
            return "the " + size + " of /dev/shm";
        case LimitKind::Gpu:
            return "the GPU's " + size;
        case LimitKind::AddressSpace:
            return "the process's limit of " + size + " of address space (ulimit -v)";
        case LimitKind::Data:
            return "the process's limit of " + size + " of data (ulimit -d)";
        case LimitKind::Descriptors:
            break;
    }
    return "the limit of " + format_count(limit.size) + " descriptors";
}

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

std::string describe(const Forecast& forecast) {
    return fmt::format("Reaches {} {}.", describe(forecast.limit), describe_spans(forecast.soonest, forecast.latest));
}

}  // namespace memtide::analysis
