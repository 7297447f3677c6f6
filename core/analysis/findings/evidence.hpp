#pragma once

#include <functional>
#include <map>

#include "analysis/findings/site_trends.hpp"
#include "analysis/processes.hpp"
#include "analysis/suppressions.hpp"

namespace memtide::analysis {

/// Less than this is no finding, however steady.
constexpr double least_growth = 4 * mib;

/// A process, and how much something grew in it.
struct Grower {
    const Image* image;
    double growth = 0;
};

/// What the detectors share: the curves of one scope over one range, and the words for its processes.
class Evidence {
public:
    using Metrics = std::initializer_list<Metric>;

    Evidence(const Scope& scope, TimeRange range, Suppressions hidden);

    const Scope& scope() const { return scope_; }
    const store::CaptureReader& capture() const { return scope_.capture(); }
    TimeRange range() const { return range_; }
    const Pace& pace() const { return pace_; }
    /// There are enough surveys in the range to judge their trend.
    bool has_ledger() const { return has_ledger_; }

    bool is_hidden(const BlamedSite& site) const {
        return analysis::is_hidden(hidden_, site.place, site.source.value_or(""));
    }

    /// Leaves these images out of all that is asked from now on, since a finding already answers for them.
    void set_aside(std::span<const Image* const> images);
    /// Those that lived for a good part of the range, or through some seconds of it. At most a few hundred.
    const std::vector<const Image*>& images() const { return images_; }

    /// Sums of ledger metrics within the range.
    Series ledger(Metrics metrics) const;
    Series series_of(const Image& image, Metrics metrics, GpuId gpu = {}) const;
    /// A metric of the tree, the machine or a GPU within the range.
    Series series(Metric metric, GpuId gpu = {}) const;
    /// The finest curve of the whole footprint.
    Series footprint() const;
    const SiteTrends& sites() const;
    /// find_trend(), with the job's steps.
    Trend trend_of(Points curve, double least) const { return find_trend(curve, least, steps_in()); }

    /// The processes in which the floor of the metrics rose by a fair part of the most that it did in any.
    std::vector<Grower> growers(Metrics metrics) const;

    /// "train.py (pid 41)"
    std::string name(const Image& image) const;
    /// "pt_data_worker (pid 42) +60.1 MiB, pt_data_worker (pid 43) +59.0 MiB"
    std::string list(std::span<const Grower> growers) const;
    /// "train.py (pid 41)", or "8 processes"
    std::string who(std::span<const Grower> growers) const;

    /// A finding with its range, size, rates, headline and confidence. `curve` shows where between marks it grows.
    Finding growth_of(FindingKind kind, const Trend& trend, Points curve) const;
    /// The same for a count of `things`.
    Finding climb_of(FindingKind kind, const Trend& trend, Points curve, std::string_view things) const;
    Rates rates_of(const Trend& trend) const;

private:
    StepsIn steps_in() const { return std::bind_front(&Pace::steps_in, &pace_); }
    Finding place_in_time(FindingKind kind, const Trend& trend, Points curve) const;
    std::string describe_rates(const Trend& trend, const std::function<std::string(double)>& amount) const;

    const Scope& scope_;
    TimeRange range_;
    Suppressions hidden_;
    Pace pace_;
    bool has_ledger_;
    std::vector<Process> processes_;
    std::vector<const Image*> images_;
    std::vector<const Image*> aside_;
    mutable std::map<Metric, Series> ledger_;
    mutable std::optional<SiteTrends> sites_;
};

std::vector<Pid> pids_of(std::span<const Grower> growers);
/// The sum of curves that share their times, or that stand until their next point.
Series add(Series sum, const Series& other, int factor = 1);
/// A trend of the same shape and range at another rate.
Trend at_rate(Trend trend, double rate);

/// "train.py:18 (Forecaster.forward)"
std::string describe(const BlamedSite& site);
std::string size_of(double bytes);

}  // namespace memtide::analysis
