#pragma once

#include "analysis/queries/sites.hpp"

namespace memtide::analysis {

/// A rank of a parallel job, with the workers that it has started.
struct RankRow {
    int rank = 0;
    std::string host;
    std::vector<Pid> pids;
    /// At the range's end and over the range, both without mapped files.
    std::optional<Bytes> footprint;
    std::optional<Bytes> growth;
    std::optional<Bytes> gpu;
    std::optional<Bytes> gpu_growth;
};

struct OddRank {
    int rank = 0;
    std::string host;
    /// What sets it apart: its growth or else its size, on the host or on the GPU.
    bool is_growth = false;
    bool on_gpu = false;
    Bytes own;
    Bytes usual;
    /// Where there are only two.
    std::optional<int> other_rank;
    /// The line that differs most.
    std::optional<Frame> site;
};

/// In order of rank. Empty unless there are several.
std::vector<RankRow> ranks_in(const Scope& scope, TimeRange range);

/// The one that stands furthest above the rest, in growth or else in size, if it stands clear of them all.
std::optional<OddRank> odd_rank_of(const Scope& scope, std::span<const RankRow> ranks, TimeRange range);

/// Throws Error if no process has that rank.
std::vector<Pid> pids_of_rank(const store::CaptureReader& capture, int rank);

}  // namespace memtide::analysis
