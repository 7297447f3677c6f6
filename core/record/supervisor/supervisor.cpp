#include "record/supervisor/supervisor.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/text.hpp"
#include "record/run_info.hpp"
#include "record/stacks/probe_link.hpp"
#include "record/supervisor/launch.hpp"
#include "record/supervisor/output_relay.hpp"
#include "record/supervisor/probe_environment.hpp"
#include "record/supervisor/recorder_process.hpp"
#include "record/supervisor/signal_relay.hpp"
#include "system/proc/machine.hpp"

namespace memtide::record {
namespace {

/// A shell that execs memtide leaves it the children that it had, such as the reader in `> >(tee log)`.
std::vector<Pid> inherited_children() {
    if (siginfo_t ignored{}; waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) != 0) {
        return {};
    }
    const system::Proc proc;
    std::vector<Pid> pids = proc.pids();
    std::erase_if(pids,
                  [&](Pid pid) { return proc.stat(pid).value_or(system::ProcessStat{}).parent.value != getpid(); });
    return pids;
}

/// With --force, a slip of the hand could otherwise replace the job's own script.
void refuse_to_replace_input(const RunOptions& options, const std::string& program) {
    const auto is_capture = [&](const std::string& word) {
        std::error_code ignored;
        return std::filesystem::equivalent(word, options.capture, ignored);
    };
    if (is_capture(program) || std::ranges::any_of(options.command, is_capture)) {
        throw Error(options.capture.string() +
                    " is part of the command, so memtide will not overwrite it: give -o the name of a new file");
    }
}

RootExit describe_exit(int status, const rusage& usage) {
    RootExit root{.peak_bound = {usage.ru_maxrss * kib}};
    (WIFSIGNALED(status) ? root.exit.signal : root.exit.code) =
        WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    // The figure survives exec, so up to our own size it says nothing about the job.
    if (rusage own{}; getrusage(RUSAGE_SELF, &own) == 0 && usage.ru_maxrss > own.ru_maxrss) {
        root.peak_rss = Bytes{usage.ru_maxrss * kib};
    }
    return root;
}

/// Also reaps the orphans that come to us.
RootExit wait_for(Pid job, const SignalRelay& relay, const std::function<void(Pid)>& note_exit) {
    while (true) {
        int status = 0;
        rusage usage{};
        const pid_t child = wait4(-1, &status, WNOHANG, &usage);
        if (child == job.value) {
            return describe_exit(status, usage);
        }
        if (child <= 0) {
            relay.relay_until_child_event(job);
        } else {
            note_exit(Pid{child});
        }
    }
}

}  // namespace

RunResult supervise(const RunOptions& options) {
    Inheritance inheritance = Inheritance::current();
    system::occupy_standard_streams();
    const std::string program = find_program(options.command.front());
    refuse_to_replace_input(options, program);
    JobEnvironment environment{system::own_environment(), options.probe_folder};
    std::error_code ignored;
    RecorderSetup setup{
        .run = describe_run(shell_join(options.command), std::filesystem::current_path(ignored), environment.variables),
        .omissions = options.omissions,
        .program = program};
    setup.run.detail = options.detail;
    setup.run.own_packages = options.own_packages;

    std::optional<ProbeListener> listener;
    if (options.detail != Detail::Counters) {
        const system::Executable executable = system::inspect_executable(program);
        setup.obstacle = executable.obstacle;
        // Its loader would complain about the probe, on the job's standard error.
        if (executable.obstacle != system::Executable::Obstacle::ForeignArchitecture) {
            setup.listener = &listener.emplace();
            environment.add_probe(executable, listener->name(), options.detail);
        }
    }
    if (!listener) {
        environment.add_python_module(program);
    }

    std::optional<MarkListener> marks(std::in_place);
    setup.progress = {.marks = &*marks, .patterns = options.patterns, .keep_output = options.keep_output};
    environment.add_marks(marks->name());

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setup.rules = {.supervisor = Pid{getpid()}, .excluded = inherited_children()};
    const SignalRelay relay;
    setup.rules.excluded.push_back(relay.witness());
    files::Claim claim(options.capture, options.if_exists);
    setup.capture = claim.path();
    std::optional<OutputRelay> output;
    if (options.patterns.any() || options.keep_output) {
        setup.progress.output = output.emplace(inheritance).copies();
        inheritance.redirections = output->redirections();
        std::ranges::copy(output->pids(), std::back_inserter(setup.rules.excluded));
    }
    std::optional<WatcherProcess> watcher;
    if (options.watch.watch) {
        setup.watcher = &watcher.emplace(options.watch, claim.path(), marks->name());
        setup.warning_rule = options.watch.rule;
        setup.rules.excluded.push_back(watcher->pid());
    }
    RecorderProcess recorder(std::move(setup), claim.descriptor());
    // Once the recorder is gone, probes have to be turned away rather than left to queue.
    listener.reset();
    marks.reset();
    watcher.reset();

    const Pid job = launch(program, options.command, environment.variables, inheritance);
    recorder.start(job);
    claim.keep();
    // A pipe that the job closes has to close for its reader too.
    std::vector<int> kept = output ? output->hand_over() : std::vector<int>{};
    kept.insert(kept.end(), {STDERR_FILENO, relay.descriptor(), recorder.descriptor(), claim.descriptor()});
    system::close_all_but(kept);

    const auto report = [&](const std::optional<std::string>& failure) {
        if (failure) {
            // Under `stty tostop`, writing from the background would otherwise stop the job too.
            const auto before = std::signal(SIGTTOU, SIG_IGN);
            options.report_failure(*failure);
            std::signal(SIGTTOU, before);
        }
    };
    // A job may run on for days, so a full disk is reported when it happens.
    const RootExit root = wait_for(job, relay, [&](Pid child) { report(recorder.note_exit(child)); });
    if (output) {
        output->drain();
    }
    report(recorder.finish(root));
    return {root.exit, recorder.capture()};
}

int end_as_job_did(const Exit& exit) {
    sigset_t fatal;
    sigemptyset(&fatal);
    // A Ctrl-C that came after the job had ended is still waiting.
    sigaddset(&fatal, exit.signal.value_or(SIGINT));
    if (exit.signal) {
        // A core of this process could replace the job's.
        prctl(PR_SET_DUMPABLE, 0);
        std::signal(*exit.signal, SIG_DFL);
        std::raise(*exit.signal);
    }
    sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
    // The first process of a container is not ended by a signal of its own.
    return exit.signal ? 128 + *exit.signal : exit.code.value_or(0);
}

}  // namespace memtide::record
