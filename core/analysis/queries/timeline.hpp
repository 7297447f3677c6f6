#pragma once

#include <set>

#include "analysis/queries/limits.hpp"
#include "analysis/queries/sites.hpp"

namespace memtide::analysis {

/// What a curve means, which fixes its name and colour everywhere.
enum class CurveKind {
    Footprint,
    Tracked,
    Shared,
    DevShm,
    GpuJob,
    GpuAllocated,
    GpuDevice,
    GpuBusy,
    Swap,
    Threads,
    Descriptors
};

struct Curve {
    CurveKind kind = CurveKind::Footprint;
    Series points;
};

/// A category, a group of processes, a site or the imports; or, with none of them, all the rest. The bands of a lane
/// share their times.
struct Band {
    std::optional<Category> category;
    std::vector<Pid> pids;
    /// Its place in LaneRequest::sites.
    std::optional<std::size_t> site;
    /// Empty for a category, and for the rest.
    std::string name;
    Series points;
};

/// In the order that they are shown.
enum class LaneKind { Memory, Shared, Gpu, GpuBusy, Swap, Threads, Descriptors };

/// Curves that share an axis, back to front.
struct Lane {
    LaneKind kind = LaneKind::Memory;
    /// Only for a GPU's lanes.
    Gpu gpu;
    std::vector<Curve> curves;
    /// Bottom to top, without those that are empty throughout.
    std::vector<Band> bands;
    std::optional<Limit> limit;
    /// A memory lane that shows one GPU, or all of them if `gpu` is empty.
    bool is_of_gpus = false;
};

enum class StackBy { Category, Process, Site };

struct LaneRequest {
    TimeRange range;
    std::size_t points = 0;
    /// Beside the memory lane. A GPU has lanes if the job used it, or if NVML does not say.
    std::set<LaneKind> kinds;
    StackBy stack_by = StackBy::Category;
    /// To stack by, most important first.
    std::vector<Site> sites;
};

std::vector<Lane> lanes_of_kind(const Scope& scope, const LaneRequest& request, LaneKind kind);
std::vector<Lane> timeline_lanes(const Scope& scope, const LaneRequest& request);

/// Those with something to show at any time: memory in use, or a count that moves.
std::set<LaneKind> lanes_with_content(const Scope& scope);

}  // namespace memtide::analysis
