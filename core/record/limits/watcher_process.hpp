#pragma once

#include <filesystem>

#include "record/limits/alert.hpp"
#include "system/descriptor.hpp"

namespace memtide::record {

/// The watcher's side of its link to the recorder.
class WatchedRecording {
public:
    WatchedRecording(std::filesystem::path capture, std::string order_socket, int link)
        : capture_(std::move(capture)), order_socket_(std::move(order_socket)), link_(link) {}

    const std::filesystem::path& capture() const { return capture_; }
    /// Nothing if the time is up, or the recording has ended.
    std::optional<Alert> next_alert(Time patience);
    /// Leaves alerts where they are.
    bool ends_within(Time patience) const;
    /// Has the recorder mark this moment and read the job's variables.
    void note_warning() const;

private:
    std::filesystem::path capture_;
    std::string order_socket_;
    int link_;
};

struct WatchOptions {
    WarningRule rule;
    /// Runs in the watcher's process, and returns when the recording has ended. It may be empty.
    std::function<void(WatchedRecording&)> watch;
};

/// A process that reads the capture while it is written, as any other reader would. A diagnosis or a command of the
/// user's can take as long as it likes there, without holding up the recorder or the job.
class WatcherProcess {
public:
    /// Call before there are threads. Throws Error.
    WatcherProcess(const WatchOptions& options, const std::filesystem::path& capture, const std::string& order_socket);

    Pid pid() const { return pid_; }
    int descriptor() const { return link_.get(); }

    /// Never waits.
    void send(const Alert& alert) const;
    /// Gives it a moment to finish a warning and to close the capture.
    void finish() const;

private:
    Pid pid_;
    system::Descriptor link_;
};

}  // namespace memtide::record
