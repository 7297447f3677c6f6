#include "analysis/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/queries/default_range.hpp"
#include "model/error.hpp"
#include "model/quantities.hpp"

namespace memtide::analysis {
namespace {

std::optional<Bytes> peak_of(const Series& series) {
    const auto highest = highest_point(series);
    return highest ? std::optional(Bytes{highest->max}) : std::nullopt;
}

TimeRange choose_range(const Scope& scope, const ReportRequest& request) {
    const TimeRange lifetime = scope.lifetime();
    if (request.at_peak) {
        const Time time = moment_of_peak(scope);
        return {time, time};
    }
    const Time duration = scope.run().duration;
    if (request.at_end) {
        return {lifetime.to, lifetime.to};
    }
    // The duration is printed rounded, and people give it back.
    if (request.from > duration && format_time(*request.from) != format_time(duration)) {
        throw Error(fmt::format("{} is past the end of the capture: give a time up to {}", format_time(*request.from),
                                format_time(duration)));
    }
    if (request.from && request.to) {
        if (*request.from > *request.to) {
            throw Error("the range ends before it starts: swap --from and --to");
        }
        return {std::min(*request.from, duration), std::min(*request.to, duration)};
    }
    const TimeRange steady = default_range(scope);
    if (request.from) {
        return {std::min(*request.from, duration), *request.from < steady.to ? steady.to : duration};
    }
    if (request.to) {
        return {*request.to > steady.from ? steady.from : Time{}, std::min(*request.to, duration)};
    }
    return steady;
}

}  // namespace

Report make_report(const store::CaptureReader& capture, const ReportRequest& request) {
    const Scope scope(capture, request.pids);
    const TimeRange range = choose_range(scope, request);
    const SortBy natural_order = range.from == range.to ? SortBy::Live : SortBy::Growth;
    const auto footprint = request.at_peak ? highest_footprint(scope) : std::nullopt;
    Report report{
        .run = scope.run(),
        .pids = request.pids,
        .query = {range, request.group_by, request.sort_by.value_or(natural_order), request.top, request.filter},
        .peak = highest_footprint(scope),
        .before = balance_at(scope, range.from, footprint),
        .after = balance_at(scope, range.to, footprint),
        .segments = segments_at(scope, range.to),
        .holders = holders_in(scope, range),
        .types = types_in(scope, range),
        .processes = processes_of(scope.images()),
        .notices = capture.notices()};
    for (const Gpu& gpu : capture.gpus()) {
        const Series used = capture.series(Metric::GpuUsed, {.gpu = gpu.id}, {Time{}, report.run.duration}, 50);
        // Fine enough that the peaks of several processes are seldom added to each other.
        const auto of_job = [&](Metric metric) {
            return peak_of(scope.gpu_use(metric, scope.lifetime(), 2000, gpu.id));
        };
        const auto at_end = [&](const Series& series) { return point_at(series, range.to); };
        const auto whole = at_end(capture.series(Metric::GpuUsed, {.gpu = gpu.id}, {range.to, range.to}, 1));
        const auto own = at_end(scope.gpu_use(Metric::GpuProcessUsed, {range.to, range.to}, 1, gpu.id));
        report.gpus.push_back(
            {gpu, peak_of(used), std::max(of_job(Metric::GpuProcessUsed), of_job(Metric::GpuProcessFootprint)),
             of_job(Metric::GpuProcessAllocated),
             whole && own ? std::optional(Bytes{std::max<std::int64_t>(whole->value - own->value, 0)}) : std::nullopt});
    }
    report.table = top_sites(scope, report.query);
    if (const auto& hidden = report.table.hidden) {
        report.notices.push_back(fmt::format("Hidden sites hold {} ({}). They are listed in {}.",
                                             format_bytes(hidden->live), format_growth(hidden->growth),
                                             suppressions_path().string()));
    }
    if (!report.run.complete) {
        report.notices.insert(
            report.notices.begin(),
            fmt::format("The capture is not complete: it is still being recorded, or the recorder was "
                        "cut off after {}.",
                        format_time(report.run.duration)));
    }
    return report;
}

std::optional<Peak> make_peak(const store::CaptureReader& capture, const ReportRequest& request) {
    return explain_peak(Scope(capture, request.pids), request.filter.hidden, request.top);
}

Diagnosis make_diagnosis(const store::CaptureReader& capture, const ReportRequest& request) {
    const Scope scope(capture, request.pids);
    const TimeRange given = request.from || request.to ? choose_range(scope, request) : TimeRange{};
    return diagnose(scope, given.length() > Time{} ? std::optional(given) : std::nullopt, request.filter.hidden);
}

std::vector<GroupRow> group_rows(const Scope& scope) {
    constexpr std::size_t most_measured = 30;
    // A process's role depends on its relatives, whether they were chosen or not.
    const std::vector<Process> all = processes_of(scope.whole_tree() ? scope.images() : scope.capture().images());
    std::vector<GroupRow> rows;
    for (ProcessGroup& group : groups_of(all, scope.run().duration)) {
        std::erase_if(group.members, [&](const Process& member) {
            return !member.pid || (!scope.whole_tree() && std::ranges::count(scope.pids(), member.pid) == 0);
        });
        group.at_a_time = std::min(group.at_a_time, group.members.size());
        if (!group.members.empty()) {
            rows.push_back({std::move(group)});
        }
    }
    std::vector<GroupRow*> largest;
    std::ranges::transform(rows, std::back_inserter(largest), [](GroupRow& row) { return &row; });
    std::ranges::stable_sort(largest, std::greater{},
                             [](const GroupRow* row) { return row->group.members.front().peak_rss; });
    const store::CaptureReader host = scope.capture().on(Device::host());
    for (GroupRow* row : std::span(largest).first(std::min(largest.size(), most_measured))) {
        row->each = memory_of_member(host, row->group);
    }
    return rows;
}

void drop_savings_of_leaks(const Diagnosis& diagnosis, Peak& peak) {
    const auto is_as_large = [&](const Saving& saving) {
        return saving.kind == Saving::Kind::SmallerBatch &&
               std::ranges::any_of(diagnosis.findings, [&](const Finding& each) {
                   return each.kind == FindingKind::Leak && each.bytes > saving.bytes;
               });
    };
    std::erase_if(peak.savings, is_as_large);
}

FullReport make_full_report(const store::CaptureReader& capture, const ReportRequest& request) {
    const Scope scope(capture, request.pids);
    FullReport full{make_report(capture, request), make_diagnosis(capture, request), make_peak(capture, request),
                    period_tables(scope), group_rows(scope)};
    if (full.peak) {
        drop_savings_of_leaks(full.diagnosis, *full.peak);
    }
    return full;
}

std::optional<Bytes> growth_between(std::optional<Bytes> before, std::optional<Bytes> after) {
    return before && after ? std::optional(*after - *before) : std::nullopt;
}

bool has_passing_peak(const Report& report) {
    const SiteSizes& total = report.table.total;
    return (total.at_peak - total.live).count > std::max(total.at_peak.count / 8, 16 * mib);
}

}  // namespace memtide::analysis
