#include "record/attach.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "model/error.hpp"
#include "record/inject/injector.hpp"
#include "record/inject/injector_process.hpp"
#include "record/module_link.hpp"
#include "record/recorder.hpp"
#include "record/run_info.hpp"
#include "record/stacks/probe_link.hpp"
#include "system/proc/proc.hpp"

namespace memtide::record {

std::string command_of(Pid pid) {
    const system::Proc proc;
    const auto stat = proc.stat(pid);
    if (!stat || stat->dead) {
        throw Error(fmt::format("no running process has pid {}: look it up with ps or pgrep", pid.value));
    }
    if (const Pid process = proc.thread_group(pid).value_or(pid); process != pid) {
        throw Error(fmt::format("{} is a thread: attach to its process, {}", pid.value, process.value));
    }
    const std::string command = proc.command(pid);
    return command.empty() ? stat->name : command;
}

std::filesystem::path attach(const AttachOptions& options,
                             const std::function<void(const std::filesystem::path&)>& started) {
    const system::Proc proc;
    RecorderSetup setup{
        .run = describe_run(command_of(options.pid), proc.link(options.pid, "cwd"), proc.environment(options.pid)),
        .omissions = options.omissions,
        .rules = {.excluded = {Pid{getpid()}}, .excludes_memtide = options.module != nullptr}};
    setup.run.attached = true;
    setup.run.own_packages = options.own_packages;
    setup.run.detail = options.probe_folder || options.module != nullptr ? Detail::Sampled : Detail::Counters;
    setup.tell = options.tell;
    setup.module = options.module;
    const system::ProcessStat root = proc.stat(options.pid).value_or(system::ProcessStat{});
    if (root.privileged) {
        setup.notices.push_back(
            {"permission",
             "PSS could not be read, so the footprint is a rough estimate from RSS. Attach as the job's "
             "user, or as root."});
    }

    std::optional<ProbeListener> listener;
    std::optional<InjectorProcess> injector;
    if (setup.run.detail != Detail::Counters) {
        setup.listener = &listener.emplace();
    }
    if (options.probe_folder) {
        setup.injector = &injector.emplace(*options.probe_folder, listener->name());
        setup.rules.excluded.push_back(injector->pid());
    }

    const MarkListener orders;
    setup.progress.marks = &orders;
    files::Claim claim(options.capture, options.if_exists);
    setup.capture = claim.path();
    std::optional<WatcherProcess> watcher;
    if (options.watch.watch) {
        setup.watcher = &watcher.emplace(options.watch, claim.path(), orders.name());
        setup.warning_rule = options.watch.rule;
        setup.rules.excluded.push_back(watcher->pid());
    }
    Recorder recorder(std::move(setup));
    claim.keep();
    if (options.module != nullptr) {
        options.module->invite(invitation_for({.pid = options.pid, .stack_start = root.stack_start}, listener->name()),
                               orders.name(), claim.path());
    }
    started(claim.path());
    recorder.record(options.pid, options.duration.value_or(Time::max()));
    return recorder.finish({});
}

}  // namespace memtide::record
