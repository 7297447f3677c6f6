#pragma once

#include <functional>

#include "model/metric.hpp"

namespace memtide {

enum class LimitKind { Cgroup, Ram, DevShm, Gpu, Descriptors, AddressSpace, Data };

constexpr std::string_view name_of(LimitKind kind) {
    return std::array{"cgroup", "ram", "dev_shm", "gpu", "descriptors", "address_space", "data"}.at(
        static_cast<std::size_t>(kind));
}

/// In bytes, or in descriptors.
struct Limit {
    LimitKind kind = LimitKind::Ram;
    std::int64_t size = 0;
    /// What is left, counting cache that the kernel would drop.
    std::int64_t room = 0;

    double share_used() const { return 1 - static_cast<double>(room) / static_cast<double>(size); }
};

/// The values of one subject's metrics at one moment.
using MetricValues = std::function<std::optional<std::int64_t>(Metric)>;

// Each gives nothing if a figure is unknown.
std::optional<Limit> limit_of(LimitKind kind, std::optional<std::int64_t> size, std::optional<std::int64_t> used);
std::optional<Limit> limit_with_room(LimitKind kind, std::optional<std::int64_t> size,
                                     std::optional<std::int64_t> room);
/// The cgroup's or the machine's, whichever leaves less room.
std::optional<Limit> memory_limit(const MetricValues& machine);
std::optional<Limit> shm_limit(const MetricValues& machine);
std::optional<Limit> gpu_limit(std::optional<Bytes> total, const MetricValues& gpu);

}  // namespace memtide
