#pragma once

#include "analysis/queries/timeline.hpp"

namespace memtide::analysis {

/// One curve beside the main one: a group of processes, a member of that, or else a lane.
struct Track {
    std::string name;
    std::string detail;
    std::vector<Pid> pids;
    std::optional<LaneKind> lane;
    GpuId gpu;
    Series points;
    /// Of its processes. One that ended before any survey has a life, but no points.
    std::vector<TimeRange> lives;
    /// They have points only if their group was asked for by name.
    std::vector<Track> members;
};

/// GPUs, then the largest groups unless the job is one process, then the other lanes that have something to show.
std::vector<Track> tracks_of(const store::CaptureReader& capture, TimeRange range, std::size_t points,
                             const std::set<std::string>& opened);

}  // namespace memtide::analysis
