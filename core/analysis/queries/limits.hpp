#pragma once

#include "analysis/queries/scope.hpp"
#include "model/limit.hpp"

namespace memtide::analysis {

/// The cgroup's or the machine's, whichever leaves less room.
std::optional<Limit> memory_limit(const store::CaptureReader& capture, Time time);
std::optional<Limit> shm_limit(const store::CaptureReader& capture, Time time);
std::optional<Limit> gpu_limit(const store::CaptureReader& capture, const Gpu& gpu, Time time);
std::optional<Limit> descriptor_limit(const store::CaptureReader& capture, ImageId image, Time time);

/// A limit that each process has for itself, and its metrics.
struct ProcessLimit {
    LimitKind kind;
    Metric size;
    Metric room;

    std::optional<Limit> at(const store::CaptureReader& capture, ImageId image, Time time) const;
};
inline constexpr std::array process_limits{
    ProcessLimit{LimitKind::AddressSpace, Metric::AddressSpaceLimit, Metric::AddressSpaceRoom},
    ProcessLimit{LimitKind::Data, Metric::DataLimit, Metric::DataRoom}};

/// When a limit is reached if things go on as they have.
struct Forecast {
    Limit limit;
    /// What the two spans count from.
    Time from{};
    Time soonest{};
    Time latest{};
};

/// Rates are per second. `spikes` is how far the job goes above its floor, and so reaches the limit early.
std::optional<Forecast> forecast(const std::optional<Limit>& limit, Time from, double slowest, double fastest,
                                 double spikes = 0);
std::optional<Forecast> sooner(const std::optional<Forecast>& one, const std::optional<Forecast>& other);

}  // namespace memtide::analysis
