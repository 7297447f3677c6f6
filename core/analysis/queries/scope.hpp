#pragma once

#include "analysis/curves/points.hpp"
#include "store/read/capture_reader.hpp"

namespace memtide::analysis {

/// The part of a capture that a question is about: the whole tree, or some of its processes.
class Scope {
public:
    /// No pids mean the whole tree. Throws Error if the capture lacks one. `capture` must outlive the scope.
    explicit Scope(const store::CaptureReader& capture, std::vector<Pid> pids = {});

    const store::CaptureReader& capture() const { return capture_; }
    const RunInfo& run() const { return run_; }
    Device device() const { return capture_.device(); }
    bool whole_tree() const { return pids_.empty(); }
    const std::vector<Pid>& pids() const { return pids_; }
    const std::vector<Image>& images() const { return images_; }
    /// From its start to its end, or to the end of the recording.
    TimeRange lifetime() const;

    /// A per-process metric, through all images of a process, and summed over several.
    Series process_series(Metric metric, TimeRange range, std::size_t points, GpuId gpu = {}) const;
    /// The footprint or a category of the scope's device, at the times of the surveys.
    Series ledger(Metric metric, TimeRange range, std::size_t points) const;
    /// The same for several, at less cost. The first must be in every survey, as the footprint is.
    std::vector<Series> ledger(std::span<const Metric> metrics, TimeRange range, std::size_t points) const;
    /// Summed PSS, swap, and shared memory that nobody has mapped. On GPUs, all that the processes have there.
    Series footprint(TimeRange range, std::size_t points) const;
    /// On one GPU, or on all. Nothing where neither the driver nor an allocator told of a process.
    Series gpu_use(Metric metric, TimeRange range, std::size_t points, GpuId gpu = {}) const;
    /// Whether the image's allocator is seen into on that GPU, or on one that could not be matched with the driver's.
    bool has_allocator(Subject user) const;
    /// Live tracked bytes at each snapshot. Empty if the probe was not there.
    const Series& tracked() const { return tracked_; }
    const std::vector<SnapshotInfo>& snapshots() const { return snapshots_; }

private:
    Series gpu_ledger(Metric metric, TimeRange range, std::size_t points) const;

    const store::CaptureReader& capture_;
    RunInfo run_;
    std::vector<Pid> pids_;
    std::vector<Image> images_;
    std::vector<SnapshotInfo> snapshots_;
    Series tracked_;
};

/// The snapshot within the range at which most was live. A block is allocated before it is touched, so of several that
/// are about as high, it is the one with much the highest footprint.
std::optional<Point> highest_snapshot(const Scope& scope, TimeRange range);

}  // namespace memtide::analysis
