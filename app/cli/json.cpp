#include "cli/json.hpp"

#include "wording/finding.hpp"

namespace memtide::cli {
namespace {

Json site_json(const std::optional<analysis::BlamedSite>& site) {
    if (!site) {
        return nullptr;
    }
    Json json = to_json(site->place);
    json.update({{"source", known(site->source)},
                 {"domain", name_of(site->domain)},
                 {"heap", known(site->heap)},
                 {"native", site->native ? to_json(*site->native) : Json()}});
    return json;
}

Json call_path_json(const std::optional<analysis::BlamedSite>& site) {
    Json json = Json::array();
    for (const Frame& frame : site ? std::span(site->call_path) : std::span<const Frame>{}) {
        json.push_back(to_json(frame));
    }
    return json;
}

Json parts_json(const analysis::KeptBlocks& kept) {
    Json sites = Json::array();
    for (const auto& [site, bytes] : kept.sites) {
        sites.push_back(to_json(site.place));
        sites.back()["bytes"] = bytes.count;
    }
    return {{"sites", sites}, {"holes_bytes", known(kept.holes)}};
}

Json error_json(const analysis::GpuOutOfMemory& oom) {
    const GpuError& error = oom.error;
    Json json{{"gpu", error.gpu.value - 1},
              {"requested_bytes", known(error.requested)},
              {"allocated_bytes", known(error.allocated)},
              {"reserved_bytes", known(error.reserved)},
              {"outside_bytes", known(error.outside)},
              {"others_bytes", known(error.others)},
              {"largest_gap_bytes", known(oom.largest_gap)},
              {"roles", oom.roles ? to_json(*oom.roles) : Json()},
              {"stack", Json::array()}};
    for (const Frame& frame : oom.request.frames) {
        json["stack"].push_back(to_json(frame));
    }
    return json;
}

Json kept_at_json(const std::optional<analysis::KeptAt>& kept) {
    if (!kept) {
        return nullptr;
    }
    Json json = to_json(kept->place);
    json.update({{"source", known(kept->source)}, {"link", kept->observed ? "observed" : "likely"}});
    return json;
}

Json holder_json(const std::optional<analysis::BlamedHolder>& holder) {
    if (!holder) {
        return nullptr;
    }
    Json json = to_json(holder->row);
    json["link"] = holder->proven ? "reachable" : "likely";
    return json;
}

}  // namespace

Json to_json(const analysis::HolderRow& row) {
    const Holder& holder = row.holder;
    return {{"path", holder.path()},
            {"type", known(holder.type)},
            {"owner", known(holder.owner)},
            {"capacity", known(holder.capacity)},
            {"items", holder.has(IsMeasuredInBytes) ? holder.items.value_or(1) : row.items},
            {"growth_items", holder.has(IsMeasuredInBytes) ? 0 : row.growth},
            {"item_type", known(holder.item_type)},
            {"bytes", (holder.traits & HasGraph) != 0 ? Json() : known(row.size())},
            {"has_graph", (holder.traits & HasGraph) != 0},
            {"in_shared_memory", (holder.traits & InSharedMemory) != 0},
            {"pins_larger_base", (holder.traits & PinsLargerBase) != 0},
            {"on_gpu", (holder.traits & OnDevice) != 0},
            {"pid", row.pid.value},
            {"kept_at", kept_at_json(row.kept_at)}};
}

Json to_json(const Variable& variable, Pid pid) {
    return {{"path", variable.path()},
            {"type", variable.type},
            {"bytes", known(variable.bytes)},
            {"pid", known(pid)},
            {"length", known(variable.length)},
            {"size_is", variable.has(IsLowerBound)  ? "lower_bound"
                        : variable.has(IsEstimated) ? "estimated"
                                                    : "counted"},
            {"shared_with", known(variable.shared_with)},
            {"copy_of", known(variable.copy_of)},
            {"pins_larger_base", variable.has(IsSmallView)}};
}

Json to_json(const Roles& roles) {
    Json json;
    for (const Role role : all_roles) {
        json[name_of(role)] = known(roles[role]);
    }
    return json;
}

Json to_json(const Frame& frame) {
    return {{"function", known(frame.function)},
            {"file", known(frame.file)},
            {"line", frame.line > 0 ? Json(frame.line) : Json()},
            {"library", known(frame.library)},
            {"language", name_of(frame.language)}};
}

Json to_json(const std::optional<LoopPlace>& loop) {
    return loop ? Json{{"unit", analysis::name_of_step(*loop)},
                       {"function", loop->function},
                       {"file", loop->file},
                       {"line", loop->first_line}}
                : Json();
}

Json to_json(const std::vector<analysis::PeriodRow>& rows) {
    Json json = Json::array();
    for (const analysis::PeriodRow& row : rows) {
        json.push_back({{"name", row.name},
                        {"count", row.count},
                        {"seconds", known(row.length)},
                        {"range", known(row.range)},
                        {"peak_bytes", known(row.peak)},
                        {"growth_bytes", known(row.growth)}});
    }
    return json;
}

Json to_json(std::span<const Pid> pids) {
    Json json = Json::array();
    for (const Pid pid : pids) {
        if (pid) {
            json.push_back(pid.value);
        }
    }
    return json;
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

Json to_json(const analysis::Finding& finding) {
    const wording::FindingText text = wording::text_of(finding);
    const auto* kept = std::get_if<analysis::KeptBlocks>(&finding.cause);
    const auto* oom = std::get_if<analysis::GpuOutOfMemory>(&finding.cause);
    return {{"kind", name_of(finding.kind)},
            {"device", finding.on_gpu ? "gpu" : "host"},
            {"reason", oom != nullptr ? Json(name_of(oom->reason)) : Json()},
            {"error", oom != nullptr ? error_json(*oom) : Json()},
            {"summary", text.summary()},
            {"advice", text.advice},
            {"evidence", text.evidence},
            {"confidence", name_of(finding.confidence)},
            {"bytes", known(finding.bytes)},
            {"parts", kept != nullptr ? parts_json(*kept) : Json()},
            {"final_bytes", known(finding.final_size())},
            {"bytes_per_s", whole(finding.byte_rates.per_second)},
            {"bytes_per_step", whole(finding.byte_rates.per_step)},
            {"bytes_per_mark", whole(finding.byte_rates.per_mark)},
            {"count", known(finding.count)},
            {"count_per_s", known(finding.count_rates.per_second)},
            {"count_per_step", known(finding.count_rates.per_step)},
            {"loop", to_json(finding.loop)},
            {"timing", finding.timing ? Json(name_of(*finding.timing)) : Json()},
            {"phase", finding.phase ? Json(finding.phase->label) : Json()},
            {"range", known(finding.range)},
            {"began_s", known(finding.began)},
            {"pids", to_json(finding.pids())},
            {"site", site_json(finding.site)},
            {"call_path", call_path_json(finding.site)},
            {"holder", holder_json(finding.holder)},
            {"lost", kept != nullptr && kept->lost_samples      ? Json(true)
                     : finding.holder && finding.holder->proven ? Json(false)
                                                                : Json()},
            {"limit", to_json(finding.forecast)}};
}

std::string as_printed(const Json& json) {
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace memtide::cli
