#pragma once

#include "analysis/holders.hpp"
#include "analysis/limits.hpp"
#include "analysis/pace.hpp"
#include "analysis/ranks.hpp"

namespace memtide::analysis {

enum class FindingKind {
    Leak,
    UncollectedCycles,
    SharedMemory,
    CopyOnWrite,
    AllocatorRetention,
    Threads,
    Descriptors,
    Orphans,
    Gpu,
    Unexplained,
    OomKill,
    Spike,
    FileCache
};
enum class Confidence { Low, Medium, High };
enum class Verdict { Growing, Stable, TooShort };

/// As the JSON has them.
std::string_view name_of(FindingKind kind);
std::string_view name_of(Confidence confidence);
std::string_view name_of(Verdict verdict);
std::string_view name_of(Timing timing);

/// "too short to tell"
std::string_view describe(Verdict verdict);
/// "Shared memory"
std::string_view title_of(FindingKind kind);

struct Rates {
    std::optional<double> per_second;
    std::optional<double> per_step;
    /// For the marks that Diagnosis::mark_name names.
    std::optional<double> per_mark;
};

struct BlamedSite {
    Frame place;
    std::optional<std::string> source;
    StackId stack;
    Domain domain = Domain::Heap;
    /// The innermost function outside the allocator, unless the interpreter made the request itself.
    std::optional<Frame> native;
};

struct BlamedHolder {
    HolderRow row;
    /// Sampled blocks of the site can be reached from it. Otherwise it only fits, and grows in step.
    bool proven = false;
};

/// The texts hold words from the capture as they are: pass them through printable().
struct Finding {
    FindingKind kind = FindingKind::Leak;
    Confidence confidence = Confidence::Medium;
    /// "Leak: 2.10 MiB per step, 20.0 MiB/s."
    std::string headline;
    std::string cause;
    std::vector<std::string> evidence;
    std::string advice;

    TimeRange range;
    /// Those most to blame first.
    std::vector<Pid> processes;
    std::optional<BlamedSite> site;
    std::optional<BlamedHolder> holder;

    /// All the resident growth that is due to this cause.
    std::optional<Bytes> bytes;
    Rates byte_rates;
    /// Of threads, descriptors, segments or processes.
    std::optional<std::int64_t> count;
    Rates count_rates;
    std::optional<Timing> timing;
    std::optional<Forecast> forecast;

    /// Headline, cause and forecast.
    std::string summary() const;
    /// Whether it makes the verdict Growing.
    bool is_growth() const { return kind != FindingKind::Spike && kind != FindingKind::FileCache; }
};

struct Diagnosis {
    Verdict verdict = Verdict::TooShort;
    /// The verdict in a sentence or two.
    std::string explanation;
    TimeRange range;
    /// Most important first.
    std::vector<Finding> findings;
    /// A cause of growth is missing from them, because its site is hidden.
    bool hides_growth = false;
    /// Says which of several captures was too short for a verdict, if one was.
    std::optional<std::string> unjudged;
    /// Bytes per second: slower growth would have gone unnoticed.
    std::optional<double> detectable_rate;
    /// Less growth than this, over the whole range, would have gone unnoticed.
    double detectable_growth = 0;
    /// Bytes per second at which the footprint crept up, with no cause found.
    std::optional<double> creep_rate;
    /// The nearest limit, with all causes taken together.
    std::optional<Forecast> forecast;
    std::optional<double> steps;
    std::string mark_name;
    /// Worth knowing, but no cause of growth: swapping, a refused request, files left behind.
    std::vector<std::string> remarks;
    std::vector<RankRow> ranks;
    std::optional<OddRank> odd_rank;

    /// Of all causes of growth that act at the same time, in the host's memory or else on GPUs.
    Rates growth_rates(bool on_gpus = false) const;
};

}  // namespace memtide::analysis
