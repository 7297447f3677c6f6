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

std::string as_json(const analysis::Report& report, const store::CaptureReader& capture) {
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
        {"footprint", {{"bytes", known(report.footprint)}, {"growth_bytes", known(report.footprint_growth)}}},
        {"tracked", tracked_json(report.table)},
        {"processes", Json::array()},
        {"ledger", nullptr},
        {"gpus", Json::array()},
        {"sites", Json::array()},
        {"verdict", nullptr},
        {"findings", nullptr},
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
    for (const analysis::Site& site : report.table.sites) {
        json["sites"].push_back(to_json(site, capture));
    }
    // Escaping all that is not ASCII keeps every control character off the terminal.
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace memtide::cli
