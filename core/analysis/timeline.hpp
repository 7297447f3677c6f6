#pragma once

#include "analysis/scope.hpp"

namespace memtide::analysis {

/// What a curve means, which fixes its name and colour everywhere.
enum class CurveKind { Pss, Rss, Tracked, Shared, DevShm, GpuJob, GpuDevice };

struct Curve {
    CurveKind kind = CurveKind::Pss;
    Series points;
};

enum class LaneKind { Memory, Shared, Gpu };

/// Curves in bytes that share an axis, back to front.
struct Lane {
    LaneKind kind = LaneKind::Memory;
    /// Only for a GPU's lane.
    Gpu gpu;
    std::vector<Curve> curves;
};

/// The memory lane, the shared-memory lane, and one for each GPU that the job used (or each GPU, if NVML does not say).
std::vector<Lane> timeline_lanes(const Scope& scope, TimeRange range, std::size_t points);

/// The sum of step curves, each of which counts until its end time.
Series sum_of_steps(std::span<const std::pair<Series, Time>> parts);

}  // namespace memtide::analysis
