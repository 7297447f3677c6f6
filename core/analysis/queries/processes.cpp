#include "analysis/queries/processes.hpp"

#include <unordered_map>

#include "analysis/queries/describe.hpp"

namespace memtide::analysis {
namespace {

/// Under srun or Kubeflow, torchrun itself has the number of its node.
void unrank_launchers(std::vector<Process>& processes) {
    std::vector<bool> launches(processes.size());
    for (std::size_t index = processes.size(); index-- > 0;) {
        const Process& process = processes[index];
        if (process.parent && (launches[index] || (process.rank && process.rank != processes[*process.parent].rank))) {
            launches[*process.parent] = true;
        }
    }
    for (std::size_t index = 0; index < processes.size(); ++index) {
        processes[index].rank = launches[index] ? std::nullopt : processes[index].rank;
    }
}

std::string plain_label_of(std::span<const Process> processes, const Process& process) {
    if (process.parent && processes[*process.parent].command == process.command) {
        const bool renamed = !process.name.empty() && process.name != processes[*process.parent].name;
        return renamed ? process.name : "fork";
    }
    return process.command.empty() ? process.name : short_command(process.command);
}

}  // namespace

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
        process.rank = image.rank;
        process.host = image.host;
    }
    unrank_launchers(processes);
    return processes;
}

std::string whereabouts_of(const Process& process) {
    if (!process.rank) {
        return process.host;
    }
    return "rank " + std::to_string(*process.rank) + (process.host.empty() ? "" : " on " + process.host);
}

std::string label_of(std::span<const Process> processes, const Process& process) {
    const bool leads = !process.parent || processes[*process.parent].rank != process.rank;
    const std::string where = leads ? whereabouts_of(process) : "";
    return (where.empty() ? "" : where + ": ") + plain_label_of(processes, process);
}

}  // namespace memtide::analysis
