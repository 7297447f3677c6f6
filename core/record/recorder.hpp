#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "model/run.hpp"
#include "record/clock.hpp"
#include "record/limits/alert.hpp"
#include "record/messages.hpp"
#include "record/omissions.hpp"
#include "record/progress/progress_thread.hpp"
#include "record/tree_scanner.hpp"
#include "system/elf/executable.hpp"

namespace memtide::record {

class InjectorProcess;
class ModuleLink;
class ProbeListener;
class WatcherProcess;

struct RecorderSetup {
    std::filesystem::path capture;
    RunInfo run;
    Omissions omissions;
    TreeRules rules;
    /// Null if no stacks are recorded.
    ProbeListener* listener = nullptr;
    /// Null unless the probe is to be injected into a running job.
    InjectorProcess* injector = nullptr;
    /// Null unless the job records itself.
    ModuleLink* module = nullptr;
    WarningRule warning_rule;
    /// Null if nobody is to be alerted.
    const WatcherProcess* watcher = nullptr;
    /// For what the user should know before the recording ends.
    std::function<void(const std::string&)> tell;
    /// Once the root has exited, a size that its RSS never passed. Only its parent can know that.
    std::function<std::optional<Bytes>()> root_peak_bound;
    ProgressSetup progress;
    std::vector<Notice> notices;
    /// The root's program, and what is known to keep the probe out of it.
    std::string program;
    system::Executable::Obstacle obstacle = system::Executable::Obstacle::None;
};

/// What only the root's parent can know.
struct RootExit {
    Exit exit;
    /// The highest RSS of the root or any descendant that it waited for.
    std::optional<Bytes> peak_rss;
    /// The same, also where the supervisor's own size hides it.
    Bytes peak_bound;
};

/// Records one process tree into one capture. Its clock starts when it is made.
class Recorder {
public:
    /// Throws Error if the capture cannot be started. Blocks the signals that stop a recording, so make it before any
    /// thread.
    explicit Recorder(RecorderSetup setup);
    ~Recorder();

    /// A job that was launched or records itself is recorded until its root exits, and any other until all of it has. A
    /// signal, an order or a failure to write ends it sooner. True if the root has exited.
    bool record(Pid root, Time deadline = Time::max());

    /// Returns where the capture is. Throws Error if it could not be written to its end.
    std::filesystem::path finish(const RootExit& root);

private:
    class Recording;
    std::unique_ptr<Recording> recording_;
};

}  // namespace memtide::record
