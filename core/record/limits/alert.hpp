#pragma once

#include "model/limit.hpp"

namespace memtide::record {

/// A warning is due when a limit is forecast to be reached within this time.
constexpr Time warning_horizon = std::chrono::minutes(10);

/// When the user wants to be warned. With neither figure, that is never.
struct WarningRule {
    /// Of any limit.
    std::optional<double> share_used = 0.9;
    /// The job's own size. It takes the place of the limit of the cgroup or the RAM, and of the forecast for those.
    std::optional<Bytes> footprint;
};

/// What the recorder tells the watcher.
struct Alert {
    enum class Reason {
        NearlyFull,
        FootprintReached,
        /// At its recent pace the job would soon reach the limit. Only a diagnosis can say whether it will go on.
        Rising,
    };

    Reason reason = Reason::NearlyFull;
    Limit limit;
    /// Of a limit of that kind.
    GpuId gpu;
    Time time{};
    Bytes footprint;
    Pid job;
};

}  // namespace memtide::record
