#pragma once

#include <thread>

#include "record/clock.hpp"
#include "record/progress/mark_link.hpp"
#include "record/progress/progress_log.hpp"

namespace memtide::record {

struct ProgressSetup {
    const MarkListener* marks = nullptr;
    /// Where the relays send their copies of the output.
    int output = -1;
    Patterns patterns;
};

/// Takes in steps and marks, away from the loop that has to keep the rings drained: both sockets hold little.
class ProgressThread {
public:
    ProgressThread(ProgressSetup setup, const Clock& clock, MessageSink& sink);
    ~ProgressThread() { finish(); }

    /// Reads what is still waiting, and stops.
    void finish();

private:
    void run();
    /// Each is false if nothing was waiting.
    bool take_output();
    bool take_announcement();

    ProgressSetup setup_;
    const Clock& clock_;
    MessageSink& sink_;
    ProgressLog log_;
    std::array<LineSplitter, 2> streams_;
    std::pair<system::Descriptor, system::Descriptor> stop_ = system::message_pipe();
    bool lost_output_ = false;
    std::thread thread_;
};

}  // namespace memtide::record
