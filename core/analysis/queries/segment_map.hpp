#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The segments of one process on one GPU, with the lines that made their blocks.
struct SegmentMap {
    struct Block {
        /// From the start of its segment.
        Bytes offset;
        Bytes size;
        StackId stack;
        FrameId site;
    };
    struct Segment {
        Bytes size;
        std::vector<Block> blocks;
    };

    Time time{};
    Pid pid;
    GpuId gpu;
    /// What was asked for, if the map is that of an out-of-memory error.
    std::optional<Bytes> refused;
    std::vector<Segment> segments;
    std::map<FrameId, Frame> sites;
    Bytes reserved;
    Bytes allocated;
    Bytes largest_gap;
};

/// The last that was taken by `time`, of whoever had reserved most. It has no segments if there is none.
SegmentMap segment_map_at(const Scope& scope, Time time);

}  // namespace memtide::analysis
