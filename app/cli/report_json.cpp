#include "cli/json.hpp"
#include "cli/report_formats.hpp"
#include "wording/diagnosis.hpp"
#include "wording/outline.hpp"
#include "wording/peak.hpp"

namespace memtide::cli {
namespace {

using cli::to_json;

Json to_json(const analysis::Site& site, const analysis::Report& report, const store::CaptureReader& capture,
             std::span<const analysis::HolderRow> holders) {
    const analysis::HolderRow* holder = analysis::holder_of(site.heaviest, holders);
    const auto if_known = [](bool is_known, std::int64_t number) { return is_known ? Json(number) : Json(); };
    Json json = to_json(site.place);
    json.update({{"source", known(site.source)},
                 {"domain", name_of(site.domain)},
                 {"bytes", known(site.sizes.live)},
                 {"growth_bytes", known(site.sizes.growth)},
                 {"error_bytes", known(site.sizes.error)},
                 {"blocks", if_known(report.knows_blocks(), site.sizes.blocks)},
                 {"growth_blocks", if_known(report.knows_blocks(), site.sizes.growth_blocks)},
                 {"at_peak_bytes", known(site.sizes.at_peak)},
                 {"allocated_bytes", if_known(report.knows_allocated(), site.sizes.allocated.count)},
                 {"allocated_blocks", if_known(report.knows_allocated(), site.sizes.allocated_blocks)},
                 {"holder", holder != nullptr ? to_json(*holder) : Json()},
                 {"stack", Json::array()}});
    if (holder != nullptr) {
        json["holder"]["growth_items"] = nullptr;
    }
    for (const analysis::StackFrame& frame : analysis::frames_of(capture, site.heaviest)) {
        json["stack"].push_back(to_json(frame.frame));
    }
    return json;
}

Json to_json(const analysis::Process& process, const RunInfo& run) {
    return {{"pid", known(process.pid)},         {"parent", known(process.parent_pid)},
            {"command", known(process.command)}, {"peak_rss_bytes", known(process.peak_rss)},
            {"name", known(process.name)},       {"started_s", known(process.started)},
            {"ended_s", known(process.ended)},   {"python", known(process.python_version)},
            {"has_stacks", process.probed},      {"role", name_of(process.role)},
            {"rank", known(process.rank)},       {"host", known(process.host.empty() ? run.host : process.host)}};
}

Json to_json(const analysis::GroupRow& row) {
    const auto& [group, each] = row;
    std::vector<Pid> pids;
    std::ranges::transform(group.members, std::back_inserter(pids), &analysis::Process::pid);
    return {{"name", group.name},
            {"role", name_of(group.role)},
            {"pids", to_json(pids)},
            {"at_a_time", group.at_a_time},
            {"lifetime_s", known(group.usual_lifetime)},
            {"forked", group.members.front().is_fork},
            {"private_bytes", each ? known(each->own) : Json()},
            {"shared_bytes", each ? known(each->shared) : Json()},
            {"copied_bytes", each ? known(each->copied) : Json()},
            {"imports_bytes", each ? known(each->imports) : Json()},
            {"explanation", known(wording::explain_size(row))}};
}

Json to_json(const analysis::RankRow& row, const RunInfo& run) {
    return {{"rank", row.rank},
            {"host", known(row.host.empty() ? run.host : row.host)},
            {"pids", to_json(row.pids)},
            {"bytes", known(row.footprint)},
            {"growth_bytes", known(row.growth)},
            {"gpu_bytes", known(row.gpu)},
            {"gpu_growth_bytes", known(row.gpu_growth)}};
}

Json to_json(const std::optional<analysis::OddRank>& odd) {
    return odd ? Json{{"rank", odd->rank},
                      {"summary", wording::describe(*odd)},
                      {"site", odd->site ? to_json(*odd->site) : Json()}}
               : Json();
}

Json level_json(std::optional<Bytes> before, std::optional<Bytes> after) {
    return {{"bytes", known(after)}, {"growth_bytes", known(analysis::growth_between(before, after))}};
}

Json ledger_json(const analysis::Report& report) {
    Json json;
    for (const Category category : report.after.kinds()) {
        json[std::string(name_of(category))] =
            level_json(report.before.categories[category], report.after.categories[category]);
    }
    return json;
}

Json to_json(const analysis::SegmentRow& row) {
    return {{"name", known(row.segment.name)},  {"kind", name_of(row.segment.kind)},
            {"bytes", known(row.segment.size)}, {"unlinked", row.segment.unlinked},
            {"creator", known(row.creator)},    {"mapped_by", to_json(row.mapped_by)},
            {"held_by", to_json(row.held_by)}};
}

Json peak_json(const analysis::Peak& peak) {
    constexpr std::array kinds{"unused_variable", "copy",          "small_view", "copy_in_each_process",
                               "allocator_free",  "smaller_batch", "stranded"};
    Json json{{"time_s", known(peak.time)}, {"bytes", known(peak.bytes)},
              {"phase", known(peak.phase)}, {"ledger", nullptr},
              {"sites", Json::array()},     {"variables_time_s", known(peak.variables.time)},
              {"variables", Json::array()}, {"roles", peak.roles ? to_json(*peak.roles) : Json()},
              {"savings", Json::array()}};
    for (const Category category : peak.balance.kinds()) {
        json["ledger"][name_of(category)] = {{"bytes", known(peak.balance.categories[category])}};
    }
    for (const analysis::Site& site : peak.sites) {
        json["sites"].push_back(to_json(site.place));
        json["sites"].back().update({{"source", known(site.source)},
                                     {"bytes", known(site.sizes.live)},
                                     {"error_bytes", known(site.sizes.error)}});
    }
    for (const analysis::VariableRow& row : peak.variables.rows) {
        json["variables"].push_back(to_json(row.variable, row.pid));
    }
    for (const analysis::Saving& saving : peak.savings) {
        json["savings"].push_back({{"kind", kinds.at(static_cast<std::size_t>(saving.kind))},
                                   {"bytes", known(saving.bytes)},
                                   {"variable", saving.variable ? Json(saving.variable->path()) : Json()},
                                   {"advice", wording::describe(saving)}});
    }
    return json;
}

Json tracked_json(const analysis::SiteTable& table) {
    if (!table.snapshots) {
        return nullptr;
    }
    return {{"bytes", known(table.total.live)},
            {"growth_bytes", known(table.total.growth)},
            {"error_bytes", known(table.total.error)},
            {"sites", table.site_count},
            {"snapshots", known(*table.snapshots)}};
}

}  // namespace

std::string as_json(const analysis::FullReport& full, const store::CaptureReader& capture) {
    const auto& [report, diagnosis, peak, periods, groups] = full;
    const RunInfo& run = report.run;
    Json json{
        {"format", 1},
        {"command", known(run.command)},
        {"detail", name_of(run.detail)},
        {"imported", run.is_imported()
                         ? Json{{"from", run.imported_from}, {"footprint", known(run.measure)}, {"timed", run.timed}}
                         : Json()},
        {"recordings", run.recordings},
        {"duration_s", known(run.duration)},
        {"complete", run.complete},
        {"exit", {{"code", known(run.exit.code)}, {"signal", known(run.exit.signal)}, {"oom", known(run.exit.oom)}}},
        {"device", report.after.device.is_gpu ? "gpu" : "host"},
        {"range", known(report.query.range)},
        {"peak_bytes", known(report.peak)},
        {"peak", peak ? peak_json(*peak) : Json()},
        {"footprint", level_json(report.before.footprint, report.after.footprint)},
        {"tracked", tracked_json(report.table)},
        {"processes", Json::array()},
        {"ranks", Json::array()},
        {"odd_rank", to_json(diagnosis.odd_rank)},
        {"ledger", ledger_json(report)},
        {"segments", Json::array()},
        {"gpus", Json::array()},
        {"sites", Json::array()},
        {"holders", Json::array()},
        {"python_types", Json::array()},
        {"verdict", name_of(diagnosis.verdict)},
        {"explanation", wording::explain(diagnosis)},
        {"detectable_bytes_per_s", whole(diagnosis.detectable_rate())},
        {"limit", to_json(diagnosis.forecast)},
        {"steps", known(diagnosis.steps)},
        {"loop", to_json(diagnosis.loop)},
        {"phases", to_json(periods.phases)},
        {"epochs", to_json(periods.epochs)},
        {"process_groups", Json::array()},
        {"mark_name", known(diagnosis.mark_name)},
        {"marks", Json::array()},
        {"findings", Json::array()},
        {"notices", report.notices}};
    for (const analysis::Process& process : report.processes) {
        json["processes"].push_back(to_json(process, run));
    }
    for (const analysis::GroupRow& row : groups) {
        json["process_groups"].push_back(to_json(row));
    }
    for (const analysis::RankRow& row : diagnosis.ranks) {
        json["ranks"].push_back(to_json(row, run));
    }
    for (const auto& [gpu, device_peak, job_peak, allocated_peak, others] : report.gpus) {
        json["gpus"].push_back({{"name", known(gpu.name)},
                                {"uuid", known(gpu.uuid)},
                                {"total_bytes", known(gpu.total)},
                                {"peak_bytes", known(device_peak ? device_peak : job_peak)},
                                {"job_peak_bytes", known(job_peak)},
                                {"allocated_peak_bytes", known(allocated_peak)},
                                {"index", gpu.id.value - 1},
                                {"others_bytes", known(others)}});
    }
    for (const analysis::SegmentRow& row : report.segments) {
        json["segments"].push_back(to_json(row));
    }
    for (const analysis::HolderRow& row : report.holders) {
        json["holders"].push_back(to_json(row));
    }
    for (const auto& [amount, growth] : report.types) {
        json["python_types"].push_back({{"type", amount.type},
                                        {"bytes", known(amount.bytes)},
                                        {"growth_bytes", known(growth)},
                                        {"objects", amount.objects}});
    }
    for (const Mark& mark : capture.marks()) {
        json["marks"].push_back({{"time_s", known(mark.time)}, {"kind", name_of(mark.kind)}, {"label", mark.label}});
    }
    for (const analysis::Finding& finding : diagnosis.findings) {
        json["findings"].push_back(to_json(finding));
    }
    for (const std::string& remark : wording::remarks_of(diagnosis)) {
        json["notices"].push_back(remark);
    }
    // Holders may have been read only after the range.
    const std::vector<analysis::HolderRow> holders =
        analysis::holders_in(analysis::Scope(capture, report.pids), {run.duration, run.duration});
    for (const analysis::Site& site : report.table.sites) {
        json["sites"].push_back(to_json(site, report, capture, holders));
    }
    return as_printed(json);
}

}  // namespace memtide::cli
