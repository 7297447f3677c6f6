#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <functional>

namespace memtide {

/// A moment counted from the start of the recording, or a span between two.
using Time = std::chrono::microseconds;

constexpr double to_seconds(Time time) {
    return std::chrono::duration<double>(time).count();
}

constexpr Time from_seconds(double seconds) {
    return std::chrono::round<Time>(std::chrono::duration<double>(seconds));
}

/// Both ends belong to the range.
struct TimeRange {
    Time from{};
    Time to{};

    constexpr Time length() const { return to - from; }
    constexpr bool overlaps(TimeRange other) const { return from < other.to && other.from < to; }
    /// Also holds where one ends as the other begins.
    constexpr bool touches(TimeRange other) const { return from <= other.to && other.from <= to; }
    bool operator==(const TimeRange&) const = default;
};

/// Signed, since it also holds growth.
struct Bytes {
    std::int64_t count = 0;

    constexpr Bytes& operator+=(Bytes other) {
        count += other.count;
        return *this;
    }
    constexpr Bytes& operator-=(Bytes other) {
        count -= other.count;
        return *this;
    }
    friend constexpr Bytes operator+(Bytes left, Bytes right) { return left += right; }
    friend constexpr Bytes operator-(Bytes left, Bytes right) { return left -= right; }
    auto operator<=>(const Bytes&) const = default;
};

constexpr std::int64_t kib = 1024;
constexpr std::int64_t mib = 1024 * kib;
constexpr std::int64_t gib = 1024 * mib;

/// Ids start at 1; a default one means "none".
template <class Tag>
struct Id {
    std::int32_t value = 0;

    constexpr explicit operator bool() const { return value != 0; }
    auto operator<=>(const Id&) const = default;
};

/// For a list that is indexed by id.
template <class Tag>
constexpr std::size_t index_of(Id<Tag> id) {
    return static_cast<std::size_t>(id.value);
}

using Pid = Id<struct PidTag>;
/// One program run by one process: an exec starts a new image under the same pid.
using ImageId = Id<struct ImageTag>;
using GpuId = Id<struct GpuTag>;
using NameId = Id<struct NameTag>;
using FrameId = Id<struct FrameTag>;
using StackId = Id<struct StackTag>;

}  // namespace memtide

template <class Tag>
struct std::hash<memtide::Id<Tag>> {
    std::size_t operator()(memtide::Id<Tag> id) const noexcept { return static_cast<std::size_t>(id.value); }
};
