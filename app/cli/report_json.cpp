#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/report_formats.hpp"

namespace memtide::cli {
namespace {

using Json = nlohmann::ordered_json;

// An unknown value is null, never 0 or "".

Json known(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json known(Bytes bytes) {
    return bytes.count;
}

Json known(Time time) {
    return to_seconds(time);
}

Json known(Pid pid) {
    return pid.value;
}

template <class Value>
Json known(const std::optional<Value>& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
        return value ? Json(*value) : Json();
    } else {
        return value ? known(*value) : Json();
    }
}

Json known(const TimeRange& range) {
    return {{"from_s", known(range.from)}, {"to_s", known(range.to)}};
}

Json to_json(const Frame& frame) {
    return {{"function", known(frame.function)},
            {"file", known(frame.file)},
            {"line", frame.line > 0 ? Json(frame.line) : Json()},
            {"library", known(frame.library)},
            {"language", name_of(frame.language)}};
}

Json to_json(const analysis::Site& site, const store::CaptureReader& capture) {
    Json json = to_json(site.place);
    json.update({{"source", known(site.source)},
                 {"domain", name_of(site.domain)},
                 {"bytes", known(site.sizes.live)},
                 {"growth_bytes", known(site.sizes.growth)},
                 {"error_bytes", known(site.sizes.error)},
                 {"blocks", site.sizes.blocks},
                 {"growth_blocks", site.sizes.growth_blocks},
                 {"at_peak_bytes", known(site.sizes.at_peak)},
                 {"allocated_bytes", known(site.sizes.allocated)},
                 {"allocated_blocks", site.sizes.allocated_blocks},
                 {"stack", Json::array()}});
    for (const analysis::StackFrame& frame : analysis::frames_of(capture, site.heaviest)) {
        json["stack"].push_back(to_json(frame.frame));
    }
    return json;
}

Json to_json(const analysis::Process& process) {
    return {{"pid", known(process.pid)},         {"parent", known(process.parent_pid)},
            {"command", known(process.command)}, {"peak_rss_bytes", known(process.peak_rss)},
            {"name", known(process.name)},       {"started_s", known(process.started)},
            {"ended_s", known(process.ended)},   {"python", known(process.python_version)},
            {"has_stacks", process.probed}};
}

Json whole(std::optional<double> bytes) {
    return bytes ? Json(std::llround(*bytes)) : Json();
}

Json to_json(std::span<const Pid> pids) {
    Json json = Json::array();
    for (const Pid pid : pids) {
        json.push_back(pid.value);
    }
    return json;
}

Json level_json(std::optional<Bytes> before, std::optional<Bytes> after) {
    return {{"bytes", known(after)}, {"growth_bytes", known(analysis::growth_between(before, after))}};
}

Json ledger_json(const analysis::Report& report) {
    Json json;
    for (const Category category :
         report.after.has_ledger() ? std::span<const Category>(all_categories) : std::span<const Category>{}) {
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

Json to_json(const std::optional<analysis::Forecast>& forecast) {
    if (!forecast) {
        return nullptr;
    }
    return {{"kind", name_of(forecast->limit.kind)},
            {"size", forecast->limit.size},
            {"room", forecast->limit.room},
            {"soonest_s", known(forecast->soonest)},
            {"latest_s", known(forecast->latest)}};
}

Json to_json(const std::optional<analysis::BlamedSite>& site) {
    if (!site) {
        return nullptr;
    }
    Json json = to_json(site->place);
    json.update({{"source", known(site->source)},
                 {"domain", name_of(site->domain)},
                 {"native", site->native ? to_json(*site->native) : Json()}});
    return json;
}

Json to_json(const analysis::Finding& finding) {
    return {{"kind", name_of(finding.kind)},
            {"summary", finding.summary()},
            {"advice", finding.advice},
            {"evidence", finding.evidence},
            {"confidence", name_of(finding.confidence)},
            {"bytes", known(finding.bytes)},
            {"bytes_per_s", whole(finding.byte_rates.per_second)},
            {"bytes_per_step", whole(finding.byte_rates.per_step)},
            {"bytes_per_mark", whole(finding.byte_rates.per_mark)},
            {"count", known(finding.count)},
            {"count_per_s", known(finding.count_rates.per_second)},
            {"count_per_step", known(finding.count_rates.per_step)},
            {"timing", finding.timing ? Json(name_of(*finding.timing)) : Json()},
            {"range", known(finding.range)},
            {"pids", to_json(finding.processes)},
            {"site", to_json(finding.site)},
            {"holder", nullptr},
            {"limit", to_json(finding.forecast)}};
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

std::string as_json(const analysis::Report& report, const analysis::Diagnosis& diagnosis,
                    const store::CaptureReader& capture) {
    const RunInfo& run = report.run;
    Json json{
        {"format", 1},
        {"command", known(run.command)},
        {"detail", name_of(run.detail)},
        {"duration_s", known(run.duration)},
        {"complete", run.complete},
        {"exit", {{"code", known(run.exit.code)}, {"signal", known(run.exit.signal)}, {"oom", known(run.exit.oom)}}},
        {"range", known(report.query.range)},
        {"peak_bytes", known(report.peak)},
        {"footprint", level_json(report.before.footprint, report.after.footprint)},
        {"tracked", tracked_json(report.table)},
        {"processes", Json::array()},
        {"ledger", ledger_json(report)},
        {"segments", Json::array()},
        {"gpus", Json::array()},
        {"sites", Json::array()},
        {"verdict", name_of(diagnosis.verdict)},
        {"explanation", diagnosis.explanation},
        {"detectable_bytes_per_s", whole(diagnosis.detectable_rate)},
        {"limit", to_json(diagnosis.forecast)},
        {"steps", known(diagnosis.steps)},
        {"mark_name", known(diagnosis.mark_name)},
        {"marks", Json::array()},
        {"findings", Json::array()},
        {"notices", report.notices}};
    for (const analysis::Process& process : report.processes) {
        json["processes"].push_back(to_json(process));
    }
    for (const auto& [gpu, peak] : report.gpus) {
        json["gpus"].push_back({{"name", known(gpu.name)},
                                {"uuid", known(gpu.uuid)},
                                {"total_bytes", known(gpu.total)},
                                {"peak_bytes", known(peak)}});
    }
    for (const analysis::SegmentRow& row : report.segments) {
        json["segments"].push_back(to_json(row));
    }
    for (const Mark& mark : capture.marks()) {
        json["marks"].push_back({{"time_s", known(mark.time)}, {"kind", name_of(mark.kind)}, {"label", mark.label}});
    }
    for (const analysis::Finding& finding : diagnosis.findings) {
        json["findings"].push_back(to_json(finding));
    }
    for (const std::string& remark : diagnosis.remarks) {
        json["notices"].push_back(remark);
    }
    for (const analysis::Site& site : report.table.sites) {
        json["sites"].push_back(to_json(site, capture));
    }
    // Escaping all that is not ASCII keeps every control character off the terminal.
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace memtide::cli
