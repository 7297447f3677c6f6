#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "model/units.hpp"

namespace memtide::record {

inline Time read_clock(clockid_t clock) {
    timespec read{};
    clock_gettime(clock, &read);
    return std::chrono::duration_cast<Time>(std::chrono::seconds(read.tv_sec) + std::chrono::nanoseconds(read.tv_nsec));
}

/// The one clock of a recording. steady_clock is CLOCK_MONOTONIC, which the probe reads too.
class Clock {
public:
    Time now() const { return std::chrono::duration_cast<Time>(std::chrono::steady_clock::now() - origin_); }

    /// A time from the probe, which is not trusted to lie within the recording.
    Time from_probe(std::uint64_t nanoseconds, Time latest) const {
        const auto origin = std::chrono::duration_cast<Time>(origin_.time_since_epoch());
        return std::clamp(Time{static_cast<std::int64_t>(nanoseconds / 1000)} - origin, Time{}, latest);
    }

    /// When a process started, from its clock ticks since boot. It lies before the recording, after an attach.
    Time from_ticks(std::int64_t ticks) const {
        static const Time tick{1'000'000 / sysconf(_SC_CLK_TCK)};
        return now() - read_clock(CLOCK_BOOTTIME) + (ticks + 1) * tick;
    }

    /// Since 1970, as the times of files are.
    Time on_calendar(Time time) const { return read_clock(CLOCK_REALTIME) - now() + time; }

private:
    std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
};

/// What Clock::from_probe takes, for the recorder's other helpers.
inline std::uint64_t monotonic_nanoseconds() {
    return static_cast<std::uint64_t>(
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

/// What a task costs, however long a busy machine makes it take.
inline Time thread_cpu_time() {
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/// When a repeated task is next due. It runs often at first, for the sake of short jobs, and ever less often.
class Cadence {
public:
    Cadence(Time shortest, Time longest) : shortest_(shortest), longest_(longest) {}

    bool is_due(Time now) const { return now >= due_; }
    Time due() const { return due_; }

    /// `rest` keeps a costly task within its share of the time.
    void done(Time now, Time rest = {}) { due_ = now + std::max(rest, std::clamp(now / 200, shortest_, longest_)); }

private:
    Time shortest_;
    Time longest_;
    Time due_{};
};

}  // namespace memtide::record
