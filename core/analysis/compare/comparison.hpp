#pragma once

#include "analysis/compare/causes.hpp"
#include "analysis/compare/source_changes.hpp"
#include "analysis/queries/call_tree.hpp"
#include "analysis/report.hpp"

namespace memtide::analysis {

struct CompareRequest {
    /// The moment at which each run is taken: by default, the end of its steady range, or its peak if that is what
    /// has changed. One past its end is its end.
    std::optional<Time> before_at;
    std::optional<Time> after_at;
    /// With these, what is compared is the growth from here to those moments.
    std::optional<Time> before_from;
    std::optional<Time> after_from;
    bool at_peak = false;
    /// Both captures are the same run, which is compared at two moments.
    bool is_one_run = false;
    /// By line, function, file or library.
    GroupBy group_by = GroupBy::Line;
    std::size_t top = 10;
    SiteFilter filter;
    /// Asks for Comparison::tree.
    std::optional<CallTreeShape> tree;
};

struct ComparedRun {
    RunInfo run;
    Time at{};
    std::optional<Bytes> peak;
    Balance balance;
    Diagnosis diagnosis;
    /// Of the host's memory. Nothing if the run is too short to tell.
    std::optional<double> bytes_per_second;
    bool has_stacks = false;
    /// On the fullest GPU, which is the one that runs out.
    std::optional<Bytes> gpu_peak;
};

struct SiteChange {
    /// Where it is in the later run, or else where it was.
    Frame place;
    /// Only if the earlier run has it.
    std::optional<Frame> earlier_place;
    std::string source;
    /// `before` and `after` are the two runs.
    Tally tally;
    /// Its heaviest stack in each run, where it has one.
    StackId earlier_stack;
    StackId later_stack;
};

/// Beyond three standard errors, which sampling alone exceeds for one site in 370.
bool is_significant(const Tally& change);

struct Difference {
    std::string what;
    std::string before;
    std::string after;
    /// A package or a library, rather than a setting.
    bool is_component = false;
};

/// One path, summed over the processes. A run in which it did not grow has nothing.
struct HolderChange {
    std::string path;
    std::string type;
    std::optional<std::int64_t> before_items;
    std::optional<std::int64_t> after_items;
};

/// One path, summed over the processes.
struct VariableChange {
    std::string path;
    std::string expression;
    std::string type;
    Bytes before;
    Bytes after;
};

/// A phase or an epoch that both runs have.
struct PeriodChange {
    PeriodRow before;
    PeriodRow after;
};

struct Comparison {
    ComparedRun before;
    ComparedRun after;
    std::vector<CauseChange> causes;
    /// Largest change first, whichever its sign. Empty unless both runs have stacks.
    std::vector<SiteChange> sites;
    std::size_t site_count = 0;
    /// Each stack is as wide as the larger of its two sizes.
    CallTree tree;
    std::vector<HolderChange> holders;
    /// Those that differ at the two peaks, the largest change first. Empty unless both runs have variables.
    std::vector<VariableChange> variables;
    std::vector<PeriodChange> phases;
    std::vector<PeriodChange> epochs;
    /// Then `variables` are those of the two moments.
    bool is_one_run = false;
    /// The runs were taken at their peaks.
    bool at_peaks = false;
    std::vector<Difference> differences;
    std::vector<SourceChange> source_changes;
    std::vector<std::string> notices;
};

Comparison compare(const store::CaptureReader& before, const store::CaptureReader& after, const CompareRequest& asked);

}  // namespace memtide::analysis
