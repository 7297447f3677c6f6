#pragma once

#include "analysis/causes.hpp"
#include "analysis/queries/pace.hpp"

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
    GpuOom,
    // These are no growth.
    Filling,
    Buildup,
    Spike,
    FileCache
};
enum class Confidence { Low, Medium, High };

/// As the JSON has them.
std::string_view name_of(FindingKind kind);
std::string_view name_of(Confidence confidence);
std::string_view name_of(Timing timing);
std::string_view name_of(GpuOutOfMemory::Reason reason);

struct Rates {
    std::optional<double> per_second;
    std::optional<double> per_step;
    /// For the marks that Finding::mark_name names.
    std::optional<double> per_mark;
    /// Where the input had an order but no times.
    std::optional<double> per_reading;
};

/// Its texts are the capture's own: pass them through printable().
struct Finding {
    FindingKind kind = FindingKind::Leak;
    Confidence confidence = Confidence::Medium;
    Cause cause;

    /// The report's range, unless the finding is about a moment, or about a rise that was freed again.
    TimeRange range;
    /// Where in the range it began, if that was not at its start.
    std::optional<Time> began;
    /// Those most to blame first.
    std::vector<ProcessShare> processes;
    std::optional<BlamedSite> site;
    /// Those that its bytes came from, where more is known than the site's own.
    std::vector<StackShare> stacks;
    std::optional<BlamedHolder> holder;

    /// All the resident growth that is due to this cause.
    std::optional<Bytes> bytes;
    Rates byte_rates;
    /// Of blocks, threads, descriptors, segments or processes.
    std::optional<std::int64_t> count;
    Rates count_rates;
    /// The loop whose passes its steps are, unless the user gave those.
    std::optional<LoopPlace> loop;
    std::string mark_name;
    std::optional<Timing> timing;
    std::optional<PhaseShare> phase;
    std::optional<Forecast> forecast;
    /// Its sizes are of the memory of GPUs, which is never added to the host's.
    bool on_gpu = false;

    bool is_failure() const { return kind == FindingKind::OomKill || kind == FindingKind::GpuOom; }
    /// Whether it makes the verdict Growing.
    bool is_growth() const { return kind < FindingKind::Filling; }
    /// The size at which it stops, if it has a bound.
    std::optional<Bytes> final_size() const;
    std::vector<Pid> pids() const;
    bool is_in(Pid pid) const;
};
using Findings = std::vector<Finding>;

}  // namespace memtide::analysis
