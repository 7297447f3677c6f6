#include "record/recorder.hpp"

#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "record/capture_thread.hpp"
#include "record/census/census_taker.hpp"
#include "record/counters/machine_sampler.hpp"
#include "record/counters/process_sampler.hpp"
#include "record/gpu/gpu_sampler.hpp"
#include "record/inject/injections.hpp"
#include "record/limits/limit_watch.hpp"
#include "record/limits/watcher_process.hpp"
#include "record/loops/loop_watcher.hpp"
#include "record/module_link.hpp"
#include "record/process_setup.hpp"
#include "record/spare_cores.hpp"
#include "record/stacks/allocation_tracker.hpp"

namespace memtide::record {

using namespace std::chrono_literals;

class Recorder::Recording {
public:
    explicit Recording(RecorderSetup setup)
        : setup_(std::move(setup)),
          capture_(setup_.capture, setup_.run, setup_.omissions, setup_.progress.marks->name()) {
        for (const Notice& notice : setup_.notices) {
            capture_.post(notice);
        }
        if (!setup_.run.measure.empty()) {
            capture_.post(
                Notice{"measure",
                       "The footprint is summed RSS, because this kernel gives no PSS, as under gVisor. Pages that "
                       "processes share count once for each, and the ledger is approximate."});
        }
        if (setup_.obstacle != system::Executable::Obstacle::None) {
            notices_.explain_missing_probe(setup_.program, setup_.obstacle);
        }
        if (!setup_.omissions.holders) {
            censuses_.emplace(clock_, capture_, tree_, processes_, gpus_, tracker_, setup_.run.own_packages);
        }
        if (!setup_.omissions.loops) {
            loops_.emplace(clock_, capture_, tree_, setup_.run.own_packages);
        }
        if (setup_.injector != nullptr) {
            injections_.emplace(*setup_.injector, tree_, capture_, setup_.tell, setup_.module != nullptr);
        }
    }

    bool record(Pid root, Time deadline) {
        root_ = root;
        machine_.emplace(limits_, system::Machine(root));
        tree_.add_root(root, setup_.run.command);
        while (true) {
            take_introductions();
            const std::set<Order> orders = progress_.take_orders();
            // It is taken before the rings are drained, so that all that the job did before it is counted.
            const auto request = setup_.module != nullptr ? setup_.module->take_request() : ModuleLink::Request::None;
            const bool stops = orders.contains(Order::StopRecording) || request == ModuleLink::Request::Stop;
            const bool sampling = samples_.is_due(clock_.now()) || !orders.empty() || stops;
            if (sampling) {
                tree_.refresh();
            }
            const Bytes fullest_ring = drain_rings();
            if (root_image_ && (!setup_.run.attached || setup_.module != nullptr)) {
                // Helpers such as multiprocessing's resource tracker leave just after the root, and are no survivors.
                deadline = std::min(deadline, *root_image_->ended + 100ms);
            }
            obey(orders);
            serve(request);
            if (injections_) {
                injections_->advance(clock_.now());
                // A survey from just before the probe would show all memory moving to "before attach".
                processes_.put_off_surveys(!injections_->is_settled() && clock_.now() < 2s);
            }
            if (sampling) {
                sample();
            }
            if (tree_.members().empty() || capture_.has_failed() || clock_.now() >= deadline || stops ||
                !wait(std::min(pause_after(fullest_ring), std::min(samples_.due(), deadline) - clock_.now()))) {
                return root_image_.has_value();
            }
        }
    }

    std::filesystem::path finish(const RootExit& root) {
        if (injections_) {
            // Otherwise a probe could connect too late to be told that the recording is over.
            setup_.injector->finish();
            take_introductions();
            injections_->finish(clock_.now());
        }
        // Survivors get one more look, so that they are listed even if they have only just started.
        tree_.refresh();
        drain_rings();
        processes_.finish();
        if (censuses_) {
            censuses_->finish();
        }
        if (loops_) {
            loops_->finish();
        }
        tracker_.finish();
        gpus_.finish(setup_.listener != nullptr);
        progress_.finish();
        if (setup_.watcher != nullptr) {
            setup_.watcher->finish();
        }
        Exit exit = root.exit;
        exit.signal = setup_.module != nullptr ? root_signal_ : exit.signal;
        exit.oom = killed_on_order_ ? std::optional(false) : machine_->was_oom_kill(exit, clock_.now());
        if (root_image_ && root.peak_rss && tree_.process_count() == 1) {
            processes_.note_final_peak(*root.peak_rss);
            root_image_->peak_rss = std::max(root_image_->peak_rss, root.peak_rss);
            capture_.post(*root_image_);
        }
        for (const auto& [pid, member] : tree_.members()) {
            capture_.post(member.image);
            notices_.settle(member.image);
        }
        if (!setup_.run.attached && !root_image_) {
            capture_.post(Notice{"stopped", "The recorder was told to stop while the job was still running."});
        } else if (!setup_.run.attached && !exit.code && !exit.signal) {
            capture_.post(Notice{
                "stopped", "The job's exit status is unknown, because 'memtide run' itself was killed or stopped."});
        }
        return capture_.finish(clock_.now(), exit);
    }

private:
    void obey(const std::set<Order>& orders) {
        if (orders.contains(Order::Snapshot)) {
            capture_.post(Mark{tracker_.snapshot_now(), MarkKind::Snapshot, "snapshot"});
            processes_.survey_soon();
            if (censuses_) {
                censuses_->schedule().ask_for_all();
            }
        }
        if (orders.contains(Order::NoteWarning)) {
            capture_.post(Mark{std::max(tracker_.snapshot_now(), clock_.now()), MarkKind::Snapshot, "warning"});
            if (censuses_) {
                censuses_->schedule().hasten_variables();
            }
        }
        if (orders.contains(Order::EndJob) || orders.contains(Order::KillJob)) {
            const bool kill = orders.contains(Order::KillJob);
            killed_on_order_ = killed_on_order_ || kill;
            const bool all = tree_.signal_all(kill ? SIGKILL : SIGTERM);
            capture_.post(Notice{"ended", std::string(kill ? "The job was killed" : "The job was asked to end") +
                                              " through memtide" +
                                              (all ? "." : ", but some of its processes could not be signalled.")});
        }
    }

    void serve(ModuleLink::Request request) {
        using enum ModuleLink::Request;
        if (request == Begin || request == BeginWithPeak) {
            setup_.module->answer(tracker_.begin_span(request == BeginWithPeak));
        } else if (request == Pause || request == Resume) {
            tracker_.pause_span(request == Pause);
            setup_.module->answer(clock_.now());
        } else if (request == Measure) {
            setup_.module->answer(tracker_.measure_span(), tracker_.span());
        } else if (request == Variables) {
            variables_deadline_ = clock_.now() + 20s;
            if (censuses_) {
                // The schedule may not know of the process yet.
                censuses_->advance();
                censuses_->schedule().ask_for_variables();
            }
        } else if (variables_deadline_ && (!censuses_ || censuses_->is_idle() || clock_.now() > *variables_deadline_)) {
            variables_deadline_.reset();
            setup_.module->answer(clock_.now());
        }
    }

    void take_introductions() {
        if (setup_.listener == nullptr) {
            return;
        }
        for (ProbeConnection& connection : setup_.listener->accept_all()) {
            const wire::Hello& hello = connection.hello;
            if (connection.user != geteuid() && !belongs_to_job(connection.pid)) {
                continue;
            }
            const bool same_namespace = hello.pid == connection.pid.value;
            const Image& image =
                tree_.introduce({.pid = connection.pid,
                                 .parent = same_namespace ? std::optional(Pid{hello.parent_pid}) : std::nullopt,
                                 .stack_start = hello.stack_start,
                                 .command = system::command_from_arguments({hello.command, hello.command_length}),
                                 .time = clock_.from_probe(hello.time, clock_.now()),
                                 .late = hello.late != 0});
            tracker_.add(image, clock_.on_calendar(tree_.find(image.pid)->program_started), std::move(connection.ring));
        }
    }

    /// For a process that has changed its user, as a server started by root does.
    bool belongs_to_job(Pid pid) {
        const auto stat = system::Proc().stat(pid);
        return pid == root_ || tree_.find(pid) != nullptr || (stat && tree_.find(stat->parent) != nullptr);
    }

    Bytes drain_rings() {
        std::vector<Image> ended = tree_.take_ended();
        for (const Image& image : ended) {
            const bool root_has_exited = image.pid == root_ && tree_.find(root_) == nullptr && setup_.root_peak_bound;
            if (const auto bound = root_has_exited ? setup_.root_peak_bound() : std::nullopt) {
                tracker_.note_final_peak(image.id, *bound);
            }
        }
        const Bytes fullest = tracker_.drain(ended);
        for (const Image& image : ended) {
            capture_.post(image);
            processes_.forget(image.id);
            notices_.settle(image);
            if (image.pid == root_ && tree_.find(root_) == nullptr) {
                root_image_ = image;
                const auto zombie = system::Proc().stat(root_);
                root_signal_ = zombie && zombie->start_ticks == image.start_ticks ? zombie->fatal_signal : std::nullopt;
            }
        }
        return fullest;
    }

    void sample() {
        const Time now = clock_.now();
        if (capture_.is_behind()) {
            if (!std::exchange(fell_behind_, true)) {
                capture_.post(
                    Notice{"slow disk", "The timeline has gaps where the capture could not be written fast enough."});
            }
        } else {
            processes_.sample();
            if (censuses_) {
                censuses_->advance();
            }
            if (loops_) {
                loops_->advance();
            }
            machine_->sample_if_due(now);
            gpus_.sample_if_due(now);
            // A capture ends on what was live at the last death, not on an empty snapshot after it.
            if (!tree_.members().empty()) {
                tracker_.snapshot_if_due();
            }
            review_probes(now);
        }
        // With --exact the job waits for the recorder, which therefore needs every core.
        if (setup_.run.detail != Detail::Exact) {
            keep_off_the_jobs_cores();
        }
        // A tree of hundreds of processes is sampled less often, rather than at a greater cost.
        samples_.done(now, std::min<Time>(500us * tree_.members().size(), 1s));
    }

    void keep_off_the_jobs_cores() {
        std::vector<int> busy;
        for (const auto& [pid, member] : tree_.members()) {
            if (member.stat && member.stat->core) {
                busy.push_back(*member.stat->core);
            }
        }
        cores_.keep_off(busy);
    }

    void review_probes(Time now) {
        for (auto& [pid, member] : tree_.members()) {
            Image& image = member.image;
            if (std::string version = tracker_.python_version(image.id); version != image.python_version) {
                image.python_version = std::move(version);
                capture_.post(image);
            }
            if (setup_.listener != nullptr && !setup_.run.attached && !image.probed && !member.forked && member.stat) {
                notices_.note_unprobed(image, now);
            }
        }
    }

    Time pause_after(Bytes fullest_ring) const {
        if (setup_.listener == nullptr) {
            return Time::max();
        }
        constexpr auto capacity = static_cast<std::int64_t>(wire::Ring::capacity);
        if (fullest_ring.count > capacity / 8) {
            return fullest_ring.count > capacity / 2 ? 0ms : 1ms;
        }
        return setup_.run.detail == Detail::Exact ? 4ms : 20ms;
    }

    /// Until a probe, the injector or the job calls, a process exits or the time is up. False if a signal asks to stop.
    bool wait(Time pause) {
        std::vector<pollfd> watched{{stop_signals_.get(), POLLIN, 0},
                                    {setup_.listener != nullptr ? setup_.listener->descriptor() : -1, POLLIN, 0},
                                    {injections_ ? injections_->descriptor() : -1, POLLIN, 0},
                                    {setup_.module != nullptr ? setup_.module->descriptor() : -1, POLLIN, 0}};
        std::vector<Pid> pids(watched.size());
        for (const auto& [pid, member] : tree_.members()) {
            watched.push_back({member.exit_signal.get(), POLLIN, 0});
            pids.push_back(pid);
        }
        const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(std::max(pause, Time{}));
        poll(watched.data(), watched.size(), static_cast<int>(milliseconds.count()));
        for (std::size_t index = 0; index < watched.size(); ++index) {
            if (pids[index] && watched[index].revents != 0) {
                tree_.find(pids[index])->gone = true;
            }
        }
        tree_.retire_the_gone();
        return watched.front().revents == 0;
    }

    RecorderSetup setup_;
    system::Descriptor stop_signals_ = become_recorder();
    CaptureThread capture_;
    Clock clock_;
    ProbeNotices notices_{capture_};
    ProcessTree tree_{clock_, capture_, setup_.rules, [this] { take_introductions(); }};
    LimitWatch limits_{capture_, setup_.warning_rule, [this](Alert alert) {
                           alert.job = root_;
                           if (setup_.watcher != nullptr) {
                               setup_.watcher->send(alert);
                           }
                       }};
    GpuSampler gpus_{clock_, limits_, tree_};
    AllocationTracker tracker_{clock_, limits_, notices_, gpus_};
    ProcessSampler processes_{clock_, limits_, tree_, tracker_};
    ProgressThread progress_{setup_.progress, clock_, capture_};
    std::optional<MachineSampler> machine_;
    std::optional<Injections> injections_;
    std::optional<CensusTaker> censuses_;
    std::optional<LoopWatcher> loops_;
    SpareCores cores_;
    Cadence samples_{20ms, 250ms};
    Pid root_;
    /// The root's last image, once it has exited.
    std::optional<Image> root_image_;
    /// What it died of, if it was seen before its parent had reaped it.
    std::optional<int> root_signal_;
    /// Set while the job waits for its variables to be read.
    std::optional<Time> variables_deadline_;
    bool fell_behind_ = false;
    bool killed_on_order_ = false;
};

Recorder::Recorder(RecorderSetup setup) : recording_(std::make_unique<Recording>(std::move(setup))) {}
Recorder::~Recorder() = default;

bool Recorder::record(Pid root, Time deadline) {
    return recording_->record(root, deadline);
}

std::filesystem::path Recorder::finish(const RootExit& root) {
    return recording_->finish(root);
}

}  // namespace memtide::record
