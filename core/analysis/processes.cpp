#include "analysis/processes.hpp"

#include <unordered_map>

#include "analysis/describe.hpp"

namespace memtide::analysis {

std::vector<Process> processes_of(std::span<const Image> images) {
    std::vector<Process> processes;
    std::unordered_map<ImageId, std::size_t> positions;
    const auto known = [&](ImageId image) {
        const auto found = positions.find(image);
        return found == positions.end() ? std::nullopt : std::optional(found->second);
    };
    for (const Image& image : images) {
        const std::size_t index = known(image.replaces).value_or(processes.size());
        if (index == processes.size()) {
            processes.push_back({.pid = image.pid,
                                 .parent_pid = image.parent_pid,
                                 .parent = known(image.parent),
                                 .started = image.started});
        }
        positions[image.id] = index;
        Process& process = processes[index];
        process.command = image.command;
        process.name = image.name;
        process.ended = image.ended;
        process.peak_rss = std::max(process.peak_rss, image.peak_rss);
        process.python_version = image.python_version;
        process.probed = image.probed;
    }
    return processes;
}

std::string label_of(std::span<const Process> processes, const Process& process) {
    if (process.parent && processes[*process.parent].command == process.command) {
        const bool renamed = !process.name.empty() && process.name != processes[*process.parent].name;
        return renamed ? process.name : "fork";
    }
    return process.command.empty() ? process.name : short_command(process.command);
}

}  // namespace memtide::analysis
