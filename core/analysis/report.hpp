#pragma once

#include "analysis/diagnosis.hpp"
#include "analysis/peak/moment.hpp"
#include "analysis/peak/peak.hpp"
#include "analysis/queries/periods.hpp"
#include "analysis/queries/process_groups.hpp"
#include "analysis/queries/sites.hpp"

namespace memtide::analysis {

struct ReportRequest {
    /// An end that is not given comes from the default range.
    std::optional<Time> from;
    std::optional<Time> to;
    /// Look at one moment instead: that of the highest footprint, or the last.
    bool at_peak = false;
    bool at_end = false;
    /// None means the whole tree.
    std::vector<Pid> pids;
    GroupBy group_by = GroupBy::Line;
    /// By default growth for a range, and live bytes for a moment.
    std::optional<SortBy> sort_by;
    std::size_t top = 10;
    /// Findings heed only its suppressions.
    SiteFilter filter;
};

struct GpuSummary {
    Gpu gpu;
    /// Of the whole device, whoever used it.
    std::optional<Bytes> peak;
    /// Of the processes that were asked about, and of what their tensors held of that.
    std::optional<Bytes> job_peak;
    std::optional<Bytes> allocated_peak;
    /// What all other processes had at the end of the range.
    std::optional<Bytes> others;
};

/// Everything that the report prints and the window lists for one selection.
struct Report {
    RunInfo run;
    std::vector<Pid> pids;
    SiteQuery query;
    /// The highest footprint in the whole capture.
    std::optional<Bytes> peak;
    /// At the two ends of the range.
    Balance before;
    Balance after;
    /// At its end.
    std::vector<SegmentRow> segments;
    std::vector<HolderRow> holders;
    std::vector<TypeRow> types;
    std::vector<Process> processes;
    std::vector<GpuSummary> gpus;
    SiteTable table;
    std::vector<std::string> notices;

    /// Few imported files say what was allocated and freed again, and not all count blocks.
    bool knows_allocated() const { return !run.is_imported() || table.total.allocated != Bytes{}; }
    bool knows_blocks() const { return !run.is_imported() || table.total.blocks != 0; }
};

/// Throws Error if the request names a time or a process that the capture does not have.
Report make_report(const store::CaptureReader& capture, const ReportRequest& request);

/// For the request's range, or for the default range if it gives none. Slower than the report, and so apart.
Diagnosis make_diagnosis(const store::CaptureReader& capture, const ReportRequest& request);

/// Of the whole capture, whatever the request's range.
std::optional<Peak> make_peak(const store::CaptureReader& capture, const ReportRequest& request);

struct GroupRow {
    ProcessGroup group;
    std::optional<MemberMemory> each;
};

/// All that `memtide report` prints.
struct FullReport {
    Report report;
    Diagnosis diagnosis;
    std::optional<Peak> peak;
    PeriodTables periods;
    /// Past the first few dozen by size, they come without their memory.
    std::vector<GroupRow> groups;
};

FullReport make_full_report(const store::CaptureReader& capture, const ReportRequest& request);
/// Outputs that are kept were made as activations are, but a smaller batch would not help with them.
void drop_savings_of_leaks(const Diagnosis& diagnosis, Peak& peak);
std::vector<GroupRow> group_rows(const Scope& scope);

std::optional<Bytes> growth_between(std::optional<Bytes> before, std::optional<Bytes> after);

/// Whether much more was live at some time in the range than at its end, as when workers restart each epoch. Growth
/// does not show that.
bool has_passing_peak(const Report& report);

}  // namespace memtide::analysis
