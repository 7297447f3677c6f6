#pragma once

#include <map>

#include "analysis/curves/trend.hpp"
#include "analysis/finding.hpp"
#include "analysis/queries/processes.hpp"
#include "analysis/queries/suppressions.hpp"

namespace memtide::analysis {

/// Less than this is no finding, however steady.
constexpr double least_growth = 4 * mib;

/// A process, and how much something grew in it.
struct GrownImage {
    const Image* image;
    double growth = 0;
};

/// What the detectors read: the curves of one scope over one range.
class DetectorContext {
public:
    using Metrics = std::initializer_list<Metric>;

    DetectorContext(const Scope& scope, TimeRange range, Suppressions hidden);
    /// The same without some processes, for which a finding already answers.
    DetectorContext without(std::span<const Pid> pids) const;

    const Scope& scope() const { return scope_; }
    const store::CaptureReader& capture() const { return scope_.capture(); }
    TimeRange range() const { return range_; }
    const Pace& pace() const { return pace_; }
    const Progress& progress() const { return progress_; }
    /// There are enough surveys in the range to judge the trend of each category.
    bool has_ledger() const { return has_ledger_; }

    /// Those that lived for a good part of the range, or through some seconds of it. At most a few hundred.
    const std::vector<const Image*>& images() const { return images_; }
    /// All that lived in it at all.
    const std::vector<Image>& all_images() const { return all_images_; }

    const std::vector<store::StackInfo>& stacks() const { return stacks_; }
    BlamedSite site_of(StackId stack) const;
    bool is_hidden(const BlamedSite& site) const {
        return analysis::is_hidden(hidden_, site.place, site.source.value_or(""));
    }

    /// Sums of ledger metrics within the range.
    Series ledger(Metrics metrics) const;
    Series series_of(const Image& image, Metrics metrics, GpuId gpu = {}) const;
    /// A metric of the tree, the machine or a GPU within the range.
    Series series(Metric metric, GpuId gpu = {}) const;
    /// The finest curve of the whole footprint.
    Series footprint() const;
    /// Without mapped files and the probe, where the ledger tells them apart.
    Series own_footprint() const;
    /// Empty unless the capture sets tracemalloc's snapshots against the size of the process.
    Series beyond_tracemalloc() const;
    /// At the end of the range, with the cache that the job would give back.
    std::optional<Limit> room_on(GpuId id) const;
    /// judge_curve(), with the job's steps.
    Trend trend_of(Points curve, double least, double sample_size = 0) const;

    /// The processes in which the floor of the metrics rose by a fair part of the most that it did in any.
    std::vector<GrownImage> grown_images(Metrics metrics) const;
    /// What a process's listing gained over the range, largest first.
    std::vector<ListingEntry> gains_of(const Image& image, ListingKind kind) const;
    /// "train.py (pid 41)"
    std::string name(const Image& image) const;
    std::vector<ProcessShare> shares_of(std::span<const GrownImage> grown) const;

    /// A finding with its range, size, rates, confidence and forecast. `curve` shows where between marks it grows.
    Finding growth_of(FindingKind kind, Cause cause, const Trend& trend, Points curve) const;
    /// The same for a count of things.
    Finding climb_of(FindingKind kind, Cause cause, const Trend& trend, Points curve) const;
    Rates rates_of(const Trend& trend) const;

private:
    Finding place_in_time(FindingKind kind, Cause cause, const Trend& trend, Points curve) const;

    const Scope& scope_;
    TimeRange range_;
    Suppressions hidden_;
    Pace pace_;
    Progress progress_;
    bool has_ledger_ = false;
    std::vector<Process> processes_;
    std::vector<store::StackInfo> stacks_;
    std::vector<const Image*> images_;
    std::vector<Image> all_images_;
    std::vector<const Image*> left_out_;
    mutable std::map<Metric, Series> ledger_;
};

/// False also once the recorder has been cut off.
bool is_being_recorded(const RunInfo& run);

}  // namespace memtide::analysis
