#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/units.hpp"

// What a framework's allocator has on a GPU. docs/gpu.md has the method.

namespace memtide {

/// Whose memory a question is about: the host's, one GPU's, or that of all GPUs together.
struct Device {
    bool is_gpu = false;
    /// Empty for all.
    GpuId gpu;

    static Device host() { return {}; }
    static Device gpus(GpuId only = {}) { return {true, only}; }
    bool includes(GpuId other) const { return is_gpu && (!gpu || gpu == other); }
    bool operator==(const Device&) const = default;
};

/// Takes "host", "gpu" or "gpu:N". Throws Error for anything else.
Device parse_device(std::string_view text);

/// A block, or without a stack, a segment that the allocator cuts blocks from.
struct GpuExtent {
    std::uint64_t address = 0;
    Bytes size;
    StackId stack;
};

/// The last request that an allocator has refused one image on one GPU, and how things stood then.
struct GpuError {
    ImageId image;
    GpuId gpu;
    Time time{};
    /// As the job calls it: "cuda:0".
    std::string device;
    Bytes requested;
    StackId stack;
    Bytes allocated;
    Bytes reserved;
    /// From the driver: what else the process had there, and what all other processes had.
    std::optional<Bytes> outside;
    std::optional<Bytes> others;
    /// The image did much more work there afterwards, so it had caught the error.
    bool went_on = false;
    /// In order of address, each segment before its blocks. Empty if the segments are not known.
    std::vector<GpuExtent> map;

    /// An error's handlers may still make a few tensors.
    static constexpr std::int64_t allocations_of_going_on = 16;
};

/// What one image had on one GPU at a moment.
struct GpuMap {
    ImageId image;
    GpuId gpu;
    Time time{};
    /// As GpuError::map.
    std::vector<GpuExtent> extents;
};

/// The segments and blocks of one allocator on one GPU.
class GpuHeap {
public:
    void add_segment(std::uint64_t address, Bytes size);
    /// These two return the size, or 0 if nothing starts there.
    Bytes remove_segment(std::uint64_t address);
    Bytes remove_block(std::uint64_t address);
    void add_block(const GpuExtent& block);

    Bytes allocated() const { return allocated_; }
    /// In segments that have no block. Nothing unless the segments add up to what the allocator says it has `reserved`.
    std::optional<Bytes> cached(Bytes reserved) const;
    /// As GpuError::map.
    std::vector<GpuExtent> map(Bytes reserved) const;

private:
    struct Segment {
        Bytes size;
        std::int64_t blocks = 0;
    };

    void count_in_segment(std::uint64_t address, int change);

    std::map<std::uint64_t, Segment> segments_;
    std::map<std::uint64_t, GpuExtent> blocks_;
    Bytes allocated_;
    Bytes in_segments_;
    Bytes cached_;
};

}  // namespace memtide
