#pragma once

#include "analysis/limits.hpp"
#include "model/ledger.hpp"

namespace memtide::analysis {

/// What a curve means, which fixes its name and colour everywhere.
enum class CurveKind { Footprint, Rss, Tracked, Shared, DevShm, GpuJob, GpuDevice };

struct Curve {
    CurveKind kind = CurveKind::Footprint;
    Series points;
};

/// One category of the ledger. The bands of a lane share their times, and stack up to the footprint.
struct Band {
    Category category = Category::PythonObjects;
    Series points;
};

enum class LaneKind { Memory, Shared, Gpu };

/// Curves in bytes that share an axis, back to front.
struct Lane {
    LaneKind kind = LaneKind::Memory;
    /// Only for a GPU's lane.
    Gpu gpu;
    std::vector<Curve> curves;
    /// Bottom to top, without those that are empty throughout.
    std::vector<Band> bands;
    std::optional<Limit> limit;
};

/// The memory lane, the shared-memory lane, and one for each GPU that the job used (or each GPU, if NVML does not say).
std::vector<Lane> timeline_lanes(const Scope& scope, TimeRange range, std::size_t points);

/// The sum of step curves, each of which counts until its end time.
Series sum_of_steps(std::span<const std::pair<Series, Time>> parts);

}  // namespace memtide::analysis
