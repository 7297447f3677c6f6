#pragma once

#include "analysis/detectors/sites.hpp"

// Each detector reads the context and returns facts. None sees what another has found: analysis/attribution decides
// which cause a byte belongs to.

namespace memtide::analysis {

/// What the ledger says of the memory of malloc, of CPython and of hooked mappings.
struct HeapTrends {
    Trend resident;
    /// The allocators' free memory, as it is between bursts.
    Trend free;
    /// Over the whole range, also where the trend is of a later part.
    double rise_of_free = 0;
    /// Live memory that no site answers for.
    Trend untraced;
    /// How fast the rest of the heap shrinks beside the growing sites, as when data is converted.
    double draining_rate = 0;
    /// Freed memory up to this much is an allocator's normal way of working, or sampling error.
    double least_retention = 0;
};
HeapTrends judge_heap(const DetectorContext& context, const JudgedSites& sites);
Finding describe_retention(const DetectorContext& context, const Trend& retained);
Finding describe_untraced_heap(const DetectorContext& context, const Trend& untraced);

/// A runtime with a garbage collector, and what its heap did.
struct ManagedHeap {
    std::string runtime;
    const Image* image;
    Trend trend;
    Bytes size_at_start;
    std::optional<Bytes> bound;
};
std::vector<ManagedHeap> judge_managed_heaps(const DetectorContext& context);

/// Garbage that each full collection frees.
struct CollectedGarbage {
    Finding finding;
    std::vector<StackId> stacks;
};
std::optional<CollectedGarbage> find_collected_garbage(const DetectorContext& context);

std::optional<Finding> find_shared_memory(const DetectorContext& context, const JudgedSites& sites);
std::optional<Finding> find_copy_on_write(const DetectorContext& context);
/// By the driver's figures, in processes whose allocator cannot be seen into.
Findings find_gpu_growth(const DetectorContext& context);
/// In those where it can: stranded memory, and what lies outside it.
Findings find_growth_beside_tensors(const DetectorContext& context);
std::optional<Finding> find_file_cache(const DetectorContext& context);
std::optional<Finding> find_piled_up_children(const DetectorContext& context);

struct ThreadGrowth {
    Finding finding;
    /// Of their stacks.
    Trend memory;
};
std::optional<ThreadGrowth> find_threads(const DetectorContext& context);

constexpr double fewest_descriptors = 16;
struct DescriptorGrowth {
    const Image* image;
    Trend trend;
    Series curve;
};
std::vector<DescriptorGrowth> find_descriptor_growth(const DetectorContext& context);

/// Memory that is freed each time, but is ever more.
struct RisingPeaks {
    Trend trend;
    std::optional<StackId> stack;
};
std::optional<RisingPeaks> find_rising_peaks(const DetectorContext& context);

/// Memory outside every allocator, where there is a ledger.
std::optional<Finding> find_outside_allocators(const DetectorContext& context);
/// Where there is none: what tracemalloc could not see, or else the footprint.
struct UnexplainedTrend {
    Trend trend;
    Finding finding;
};
UnexplainedTrend judge_without_ledger(const DetectorContext& context);

// These look at the whole capture, and need no trend.
std::optional<Finding> find_survivors(const DetectorContext& context);
std::optional<Finding> find_oom_kill(const DetectorContext& context);
/// `leak` is the largest on the GPUs, if any.
std::optional<Finding> find_gpu_error(const DetectorContext& context, const Finding* leak);
std::optional<Finding> find_spike(const DetectorContext& context);

}  // namespace memtide::analysis
