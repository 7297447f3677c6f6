#pragma once

#include "analysis/curves/trend.hpp"
#include "analysis/finding.hpp"
#include "analysis/queries/ranks.hpp"
#include "analysis/queries/suppressions.hpp"
#include "analysis/remarks.hpp"

namespace memtide::analysis {

constexpr Time shortest_judged_range = std::chrono::seconds(3);
constexpr std::size_t fewest_judged_readings = 4;

enum class Verdict { Growing, Stable, TooShort, Unclear };
std::string_view name_of(Verdict verdict);

/// Something that may or may not keep growing.
struct Doubt {
    enum class Why {
        /// It is slowing down, or is too noisy to tell whether it does.
        Pace,
        /// It grew until the job went idle.
        Idle,
        /// A garbage collector may only be taking the room that it is allowed.
        ManagedHeap,
        /// Nothing is kept, but the peaks keep rising.
        Peaks,
    };

    Why why = Why::Pace;
    Bytes bytes;
    TimeRange range;
    std::optional<BlamedSite> site;
    std::string runtime;
};

struct Diagnosis {
    Verdict verdict = Verdict::TooShort;
    RunInfo run;
    /// The recorder is still at work.
    bool is_live = false;
    bool has_stacks = false;
    TimeRange range;
    std::size_t readings = 0;
    /// Most important first.
    Findings findings;
    /// The largest, for the verdict Unclear.
    std::optional<Doubt> doubt;
    /// What the footprint did, for the verdict Stable.
    Trend footprint;
    /// A cause of growth is missing from the findings, because its site is hidden.
    bool hides_growth = false;
    std::optional<UnjudgedCapture> unjudged;
    /// Less growth than this, over the whole range, would have gone unnoticed.
    double detectable_growth = 0;
    /// The nearest limit, with all causes taken together.
    std::optional<Forecast> forecast;
    std::optional<double> steps;
    /// The loop whose passes those are, unless the user gave them.
    std::optional<LoopPlace> loop;
    std::string mark_name;
    std::vector<Remark> remarks;
    std::vector<RankRow> ranks;
    std::optional<OddRank> odd_rank;

    bool is_undecided() const { return verdict == Verdict::TooShort || verdict == Verdict::Unclear; }
    /// In bytes per second, for the verdict Stable: slower growth would have gone unnoticed.
    std::optional<double> detectable_rate() const;
    /// Of all causes of growth that act at the same time, in the host's memory or else on GPUs.
    Rates growth_rates(bool on_gpus = false) const;
};

/// Why memory grows over the given range, or else the default range, if it does. Kills, spikes and survivors are sought
/// in the whole capture. The verdict and the findings are of the host and all GPUs, whatever the scope's device.
Diagnosis diagnose(const Scope& scope, std::optional<TimeRange> given, const Suppressions& hidden = {});

}  // namespace memtide::analysis
