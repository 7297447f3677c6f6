#pragma once

#include "record/recorder.hpp"
#include "system/descriptor.hpp"

namespace memtide::record {

/// The recorder as a child process, in a session of its own and with none of the job's streams, so that nothing that
/// happens to it can touch the job.
class RecorderProcess {
public:
    /// Returns once the capture is ready, or throws Error. `capture_lock` stays open in the child.
    RecorderProcess(RecorderSetup setup, int capture_lock);
    RecorderProcess(const RecorderProcess&) = delete;
    RecorderProcess& operator=(const RecorderProcess&) = delete;
    /// Ends a recorder that was never given a job.
    ~RecorderProcess();

    int descriptor() const { return link_.get(); }

    void start(Pid root);
    // One of these two returns why the capture is not whole, if it is not.
    /// For each child that has been reaped while the job runs.
    std::optional<std::string> note_exit(Pid child);
    /// Waits for the capture to be closed.
    std::optional<std::string> finish(const RootExit& root);

    /// Where the capture is, as far as the recorder has said.
    const std::filesystem::path& capture() const { return capture_; }

private:
    std::optional<std::string> take_last_answer();

    std::filesystem::path capture_;
    Pid pid_;
    system::Descriptor link_;
    bool started_ = false;
    bool reaped_ = false;
};

}  // namespace memtide::record
