#include "model/limit.hpp"

#include <algorithm>

namespace memtide {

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

std::optional<Limit> memory_limit(const MetricValues& machine) {
    const auto cgroup = limit_with_room(LimitKind::Cgroup, machine(Metric::CgroupLimit), machine(Metric::CgroupRoom));
    const auto ram = limit_with_room(LimitKind::Ram, machine(Metric::MemoryTotal), machine(Metric::Available));
    return cgroup && (!ram || cgroup->room <= ram->room) ? cgroup : ram;
}

std::optional<Limit> shm_limit(const MetricValues& machine) {
    return limit_of(LimitKind::DevShm, machine(Metric::ShmSize), machine(Metric::ShmUsed));
}

std::optional<Limit> gpu_limit(std::optional<Bytes> total, const MetricValues& gpu) {
    const auto used = gpu(Metric::GpuUsed);
    return limit_of(LimitKind::Gpu, total.value_or(Bytes{}).count,
                    used ? std::optional(*used + gpu(Metric::GpuReserved).value_or(0)) : std::nullopt);
}

}  // namespace memtide
