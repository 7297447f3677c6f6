#include "record/running_processes.hpp"

#include <unistd.h>

#include "model/text.hpp"
#include "system/proc/proc.hpp"

namespace memtide::record {
namespace {

std::string kind_of(const std::string& command, const std::string& executable) {
    if (!base_name(executable).starts_with("python") &&
        !base_name(std::string_view(command).substr(0, command.find(' '))).starts_with("python")) {
        return "";
    }
    const bool kernel =
        command.find("ipykernel") != std::string::npos || command.find("colab_kernel_launcher") != std::string::npos;
    return kernel ? "jupyter" : "python";
}

}  // namespace

std::vector<RunningProcess> running_processes() {
    const system::Proc proc;
    std::vector<RunningProcess> processes;
    for (const Pid pid : proc.pids()) {
        const auto stat = pid.value != getpid() ? proc.stat(pid) : std::nullopt;
        const auto counters = stat && !stat->dead ? proc.counters(pid, *stat) : std::nullopt;
        if (const auto rss = counters ? counters->get(Metric::Rss) : std::nullopt) {
            const std::string command = proc.command(pid);
            processes.push_back({pid, stat->parent, stat->start_ticks, command.empty() ? stat->name : command,
                                 Bytes{*rss}, kind_of(command, proc.link(pid, "exe")), !stat->privileged});
        }
    }
    return processes;
}

}  // namespace memtide::record
