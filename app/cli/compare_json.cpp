#include "cli/compare_formats.hpp"
#include "cli/json.hpp"
#include "wording/comparison.hpp"

namespace memtide::cli {
namespace {

Json change_json(std::optional<Bytes> before, std::optional<Bytes> after) {
    return {{"before_bytes", known(before)},
            {"after_bytes", known(after)},
            {"change_bytes", known(analysis::growth_between(before, after))}};
}

Json run_json(const analysis::ComparedRun& run) {
    Json json{{"command", known(run.run.command)},
              {"duration_s", known(run.run.duration)},
              {"at_s", known(run.at)},
              {"peak_bytes", known(run.peak)},
              {"verdict", name_of(run.diagnosis.verdict)},
              {"bytes_per_s", whole(run.bytes_per_second)},
              {"findings", Json::array()}};
    for (const analysis::Finding& finding : run.diagnosis.findings) {
        json["findings"].push_back(to_json(finding));
    }
    return json;
}

Json site_json(const analysis::SiteChange& site) {
    Json json = to_json(site.place);
    json["source"] = known(site.source);
    json.update(change_json(Bytes{site.tally.before.bytes}, Bytes{site.tally.after.bytes}));
    json.update({{"error_bytes", known(site.tally.sizes().growth_error)},
                 {"significant", analysis::is_significant(site.tally)},
                 {"before_site", site.earlier_place ? to_json(*site.earlier_place) : Json()}});
    return json;
}

Json periods_json(std::span<const analysis::PeriodChange> changes) {
    Json json = Json::array();
    for (const auto& [before, after] : changes) {
        json.push_back({{"name", before.name},
                        {"peak", change_json(before.peak, after.peak)},
                        {"growth", change_json(before.growth, after.growth)}});
    }
    return json;
}

}  // namespace

std::string as_json(const analysis::Comparison& comparison) {
    const analysis::Balance& before = comparison.before.balance;
    const analysis::Balance& after = comparison.after.balance;
    Json json{{"format", 1},
              {"summary", wording::summarise(comparison)},
              {"before", run_json(comparison.before)},
              {"after", run_json(comparison.after)},
              {"footprint", change_json(before.footprint, after.footprint)},
              {"ledger", Json::object()},
              {"sites", Json::array()},
              {"holders", Json::array()},
              {"phases", periods_json(comparison.phases)},
              {"epochs", periods_json(comparison.epochs)},
              {"at_peaks", comparison.at_peaks},
              {"variables", Json::array()},
              {"differences", Json::array()},
              {"notices", comparison.notices}};
    for (const Category category : categories_of(after.device)) {
        json["ledger"][std::string(name_of(category))] =
            change_json(before.categories[category], after.categories[category]);
    }
    for (const analysis::SiteChange& site : comparison.sites) {
        json["sites"].push_back(site_json(site));
    }
    for (const analysis::HolderChange& holder : comparison.holders) {
        json["holders"].push_back({{"path", holder.path},
                                   {"type", holder.type},
                                   {"before_items", known(holder.before_items)},
                                   {"after_items", known(holder.after_items)}});
    }
    for (const analysis::VariableChange& variable : comparison.variables) {
        json["variables"].push_back({{"path", variable.path}, {"type", variable.type}});
        json["variables"].back().update(change_json(variable.before, variable.after));
    }
    for (const analysis::Difference& difference : comparison.differences) {
        json["differences"].push_back({{"what", difference.what},
                                       {"kind", difference.is_component ? "library" : "run"},
                                       {"before", difference.before},
                                       {"after", difference.after}});
    }
    return as_printed(json);
}

}  // namespace memtide::cli
