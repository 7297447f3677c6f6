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

void add_snapshot(wording::Lines& lines, const VariableSnapshot& snapshot) {
    for (const Variable& variable : snapshot.variables) {
        add_variable(lines, variable);
    }
    if (snapshot.roles[Role::Parameters] > Bytes{}) {
        add_roles(lines, snapshot.roles);
    }
}

std::string variables_as_text(std::span<const RunningVariables> processes) {
    wording::Lines lines;
    for (const auto& [process, snapshot, on_gpus] : processes) {
        if (&process != &processes.front().process) {
            lines.add("");
        }
        lines.add("{} (pid {})", elide(process.command, 200), process.pid.value);
        lines.add("It holds {}, of which {} in variables.", format_bytes(snapshot.level), format_bytes(snapshot.total));
        add_snapshot(lines, snapshot);
        if (on_gpus) {
            lines.add("On GPUs its variables hold {}.", format_bytes(on_gpus->total));
            add_snapshot(lines, *on_gpus);
        }
    }
    return lines.text();
}

Json known_roles(const Roles& roles) {
    Json json = to_json(roles);
    json[name_of(Role::Imports)] = nullptr;
    return roles[Role::Parameters] > Bytes{} ? json : Json();
}

std::string variables_as_json(std::span<const RunningVariables> processes) {
    Json json{
        {"format", 1}, {"variables", Json::array()}, {"gpu_variables", Json::array()}, {"processes", Json::array()}};
    for (const auto& [process, snapshot, on_gpus] : processes) {
        json["processes"].push_back({{"pid", known(process.pid)},
                                     {"command", process.command},
                                     {"bytes", known(snapshot.level)},
                                     {"variables_bytes", known(snapshot.total)},
                                     {"roles", known_roles(snapshot.roles)},
                                     {"gpu_roles", on_gpus ? known_roles(on_gpus->roles) : Json()}});
        for (const Variable& variable : snapshot.variables) {
            json["variables"].push_back(to_json(variable, process.pid));
        }
        for (const Variable& variable : on_gpus ? on_gpus->variables : std::vector<Variable>{}) {
            json["gpu_variables"].push_back(to_json(variable, process.pid));
        }
    }
    for (const char* list : {"variables", "gpu_variables"}) {
        std::stable_sort(json[list].begin(), json[list].end(),
                         [](const Json& left, const Json& right) { return left["bytes"] > right["bytes"]; });
    }
    return as_printed(json);
}

void shorten_and_mask(VariableSnapshot& snapshot, std::size_t most) {
    snapshot.variables.resize(std::min(snapshot.variables.size(), most));
    for (Variable& variable : snapshot.variables) {
        variable.expression = secrets::mask_keys(variable.expression);
        variable.copy_of = secrets::mask_keys(variable.copy_of);
    }
}

}  // namespace

int top(const TopArguments& arguments) {
    std::vector<RunningVariables> processes =
        record::running_variables(arguments.pid, fmt::format("{}", fmt::join(arguments.own_packages, " ")));
    for (auto& [process, snapshot, on_gpus] : processes) {
        process.command = secrets::mask_command(process.command);
        shorten_and_mask(snapshot, arguments.top);
        if (on_gpus) {
            shorten_and_mask(*on_gpus, arguments.top);
        }
    }
    print(arguments.json ? variables_as_json(processes) : variables_as_text(processes));
    return 0;
}

}  // namespace memtide::cli
