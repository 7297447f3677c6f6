#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "model/units.hpp"

namespace memtide {

/// The numbers are stored in captures.
enum class SnapshotReason { Periodic = 0, Peak = 1, Death = 2 };

/// An estimate of some blocks, or a change in one. Estimates of separate blocks add up, variance included.
struct Amount {
    std::int64_t bytes = 0;
    std::int64_t blocks = 0;
    /// Sampling variance of `bytes`, in KiB². Zero where every block was recorded.
    std::int64_t variance = 0;

    // Unsigned arithmetic, because a damaged capture can hold numbers whose sum overflows.
    constexpr Amount& operator+=(const Amount& other) {
        const auto add = [](std::int64_t& sum, std::int64_t term) {
            sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(sum) + static_cast<std::uint64_t>(term));
        };
        add(bytes, other.bytes);
        add(blocks, other.blocks);
        add(variance, other.variance);
        return *this;
    }
    constexpr Amount operator-() const { return {-bytes, -blocks, -variance}; }
    bool operator==(const Amount&) const = default;
};

/// What happened to one stack in one image since the previous snapshot.
struct StackChange {
    ImageId image;
    StackId stack;
    Amount live;
    /// Its variance is not kept.
    Amount allocated;
};

struct Snapshot {
    Time time{};
    SnapshotReason reason = SnapshotReason::Periodic;
    std::vector<StackChange> changes;
    /// The GPUs have a history of their own, since their peaks come at other times than the host's.
    bool on_gpus = false;
};

struct SnapshotInfo {
    Time time{};
    SnapshotReason reason = SnapshotReason::Periodic;
    Bytes live;
    /// The part of `live` that was allocated while a Python module was being imported.
    Bytes imported;
};

/// When a long-lived sampled block was born, and when it died.
struct BlockLife {
    /// These two identify it.
    ImageId maker;
    std::int64_t serial = 0;
    /// Where it is counted, which is an heir of the maker once that has freed it.
    ImageId image;
    StackId stack;
    Time born{};
    std::optional<Time> died;
    /// Resident bytes of this block, and of all the blocks that it stands for.
    Bytes size;
    Bytes bytes;
};

/// At that time of a recording, a block has to be this old for its life to be kept.
constexpr Time shortest_kept_life(Time now) {
    return std::max<Time>(std::chrono::milliseconds(100), now / 256);
}

enum class HistogramKind { Size = 0, Lifetime = 1 };

/// Bucket n counts blocks of at least 2^(n-1) and under 2^n bytes, or microseconds of life.
struct HistogramBucket {
    StackId stack;
    HistogramKind kind = HistogramKind::Size;
    int bucket = 0;
    std::int64_t blocks = 0;
};

}  // namespace memtide
