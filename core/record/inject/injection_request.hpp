#pragma once

#include <cstdint>

#include "model/units.hpp"

namespace memtide::record {

/// Why a process could not be given the probe.
enum class Obstacle {
    None,
    // These may pass.
    NoSafePoint,
    TimedWait,
    Stopped,
    Traced,
    TimedOut,
    // These do not.
    Yama,
    AnotherUser,
    Forbidden,
    MountNamespace,
    NetworkNamespace,
    Static,
    ForeignArchitecture,
    ForeignLibc,
    SystemCallFilter,
    ShadowStack,
    LoaderRefused,
    Faulted,
    OtherVersion,
    HasRecorder,
    IsExact,
    NoLink,
    InjectorLost,
};

constexpr bool may_pass(Obstacle obstacle) {
    return obstacle <= Obstacle::TimedOut;
}

/// A request to see to it that one image has the probe in all of its modules.
struct InjectionRequest {
    Pid pid;
    std::int64_t start_ticks = 0;
    std::uint64_t stack_start = 0;
    bool connected = false;
    /// From the last outcome without an obstacle. While that stays the same, a connected process is left alone.
    std::uint64_t modules = 0;
};

struct Outcome {
    Obstacle obstacle = Obstacle::None;
    /// Yama's scope, the tracer's pid or the loader's errno.
    int detail = 0;
    /// A hash of the loader's list.
    std::uint64_t modules = 0;
};

}  // namespace memtide::record
