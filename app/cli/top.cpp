#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/variable_lines.hpp"
#include "model/quantities.hpp"
#include "record/running_variables.hpp"
#include "secrets/masking.hpp"

namespace memtide::cli {
namespace {

using record::RunningVariables;

std::string variables_as_text(std::span<const RunningVariables> processes) {
    Lines lines;
    for (const auto& [process, snapshot] : processes) {
        if (&process != &processes.front().process) {
            lines.add("");
        }
        lines.add("{} (pid {})", elide(process.command, 200), process.pid.value);
        lines.add("It holds {}, of which {} in variables.", format_bytes(snapshot.level), format_bytes(snapshot.total));
        for (const Variable& variable : snapshot.variables) {
            add_variable(lines, variable);
        }
        if (snapshot.roles[Role::Parameters] > Bytes{}) {
            add_roles(lines, snapshot.roles);
        }
    }
    return lines.text();
}

std::string variables_as_json(std::span<const RunningVariables> processes) {
    Json json{{"format", 1}, {"variables", Json::array()}, {"processes", Json::array()}};
    for (const auto& [process, snapshot] : processes) {
        Json roles = snapshot.roles[Role::Parameters] > Bytes{} ? to_json(snapshot.roles) : Json();
        if (!roles.is_null()) {
            roles[name_of(Role::Imports)] = nullptr;
        }
        json["processes"].push_back({{"pid", known(process.pid)},
                                     {"command", process.command},
                                     {"bytes", known(snapshot.level)},
                                     {"variables_bytes", known(snapshot.total)},
                                     {"roles", roles}});
        for (const Variable& variable : snapshot.variables) {
            json["variables"].push_back(to_json(variable, process.pid));
        }
    }
    std::stable_sort(json["variables"].begin(), json["variables"].end(),
                     [](const Json& left, const Json& right) { return left["bytes"] > right["bytes"]; });
    return as_printed(json);
}

}  // namespace

int top(const TopArguments& arguments) {
    std::vector<RunningVariables> processes =
        record::running_variables(arguments.pid, fmt::format("{}", fmt::join(arguments.own_packages, " ")));
    for (auto& [process, snapshot] : processes) {
        process.command = secrets::mask_command(process.command);
        snapshot.variables.resize(std::min(snapshot.variables.size(), arguments.top));
        for (Variable& variable : snapshot.variables) {
            variable.expression = secrets::mask_keys(variable.expression);
            variable.copy_of = secrets::mask_keys(variable.copy_of);
        }
    }
    print(arguments.json ? variables_as_json(processes) : variables_as_text(processes));
    return 0;
}

}  // namespace memtide::cli
