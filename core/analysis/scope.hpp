#pragma once

#include "store/capture_reader.hpp"

namespace memtide::analysis {

/// The part of a capture that a question is about: the whole tree, or one process.
class Scope {
public:
    /// Throws Error if the capture has no such process. `capture` must outlive the scope.
    explicit Scope(const store::CaptureReader& capture, std::optional<Pid> pid = {});

    const store::CaptureReader& capture() const { return capture_; }
    const RunInfo& run() const { return run_; }
    bool whole_tree() const { return whole_tree_; }
    const std::vector<Image>& images() const { return images_; }
    /// From its start to its end, or to the end of the recording.
    TimeRange lifetime() const;

    /// A per-process metric, through all images of the one process.
    Series process_series(Metric metric, TimeRange range, std::size_t points, GpuId gpu = {}) const;
    /// A metric of the Ledger family, at the times of the surveys.
    Series ledger(Metric metric, TimeRange range, std::size_t points) const;
    /// Summed PSS, swap, and shared memory that nobody has mapped.
    Series footprint(TimeRange range, std::size_t points) const;
    /// Live tracked bytes at each snapshot. Empty if the probe was not there.
    const Series& tracked() const { return tracked_; }
    const std::vector<SnapshotInfo>& snapshots() const { return snapshots_; }

private:
    const store::CaptureReader& capture_;
    RunInfo run_;
    bool whole_tree_;
    std::vector<Image> images_;
    std::vector<SnapshotInfo> snapshots_;
    Series tracked_;
};

/// The last point at or before `time`.
std::optional<Point> point_at(const Series& series, Time time);
/// The first point with the highest maximum.
std::optional<Point> highest_point(std::span<const Point> series);
std::span<const Point> points_in(std::span<const Point> series, TimeRange range);

}  // namespace memtide::analysis
