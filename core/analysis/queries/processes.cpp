#include "analysis/queries/processes.hpp"

#include <map>
#include <unordered_map>

#include "analysis/queries/describe.hpp"
#include "model/text.hpp"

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

ProcessRole role_by_name(std::span<const Process> processes, const Process& process) {
    const auto has = [&](std::string_view text) { return process.command.find(text) != std::string::npos; };
    if (process.rank && (!process.parent || processes[*process.parent].rank != process.rank)) {
        return ProcessRole::Rank;
    }
    if (!process.parent) {
        return ProcessRole::Main;
    }
    if (process.name == "pt_data_worker") {
        return ProcessRole::LoaderWorker;
    }
    const bool helps = has("resource_tracker") || has("torch_shm_manager") || has("multiprocessing.forkserver");
    return process.role == ProcessRole::Unknown && helps && !process.is_fork ? ProcessRole::Helper : process.role;
}

/// A worker that was over too soon to be looked at is taken for what its siblings were, if those agree.
void complete_roles(std::vector<Process>& processes) {
    const auto kind_of = [](const Process& process) {
        return std::tuple(process.parent, process.name, without_numbers(process.command));
    };
    std::map<std::invoke_result_t<decltype(kind_of), Process>, ProcessRole> of_siblings;
    for (Process& process : processes) {
        process.role = role_by_name(processes, process);
        if (process.role != ProcessRole::Unknown && process.role <= ProcessRole::Worker) {
            ProcessRole& role = of_siblings.try_emplace(kind_of(process), process.role).first->second;
            role = role == process.role ? role : ProcessRole::Unknown;
        }
    }
    for (Process& process : of_siblings.empty() ? std::span<Process>{} : processes) {
        if (const auto known = of_siblings.find(kind_of(process));
            process.role == ProcessRole::Unknown && known != of_siblings.end()) {
            process.role = known->second;
        }
    }
}

std::string plain_label_of(std::span<const Process> processes, const Process& process) {
    if (is_worker(process.role)) {
        return std::string(describe(process.role));
    }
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
        process.role = image.role;
        process.image = image.id;
        process.is_fork = process.parent && !image.replaces && processes[*process.parent].command == image.command;
    }
    unrank_launchers(processes);
    complete_roles(processes);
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
