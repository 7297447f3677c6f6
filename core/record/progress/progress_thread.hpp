#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "record/clock.hpp"
#include "record/progress/mark_link.hpp"
#include "record/progress/output_log.hpp"
#include "record/progress/progress_log.hpp"

namespace memtide::record {

struct ProgressSetup {
    const MarkListener* marks = nullptr;
    /// Where the relays send their copies of the output.
    int output = -1;
    Patterns patterns;
    bool keep_output = false;
};

/// Takes in output, steps, marks and orders, away from the loop that has to keep the rings drained: both sockets hold
/// little.
class ProgressThread {
public:
    ProgressThread(ProgressSetup setup, const Clock& clock, MessageSink& sink);
    ~ProgressThread() { finish(); }

    /// Those that have come since the last call, other than marks.
    std::set<Order> take_orders();
    /// Reads what is still waiting, and stops.
    void finish();

private:
    void run();
    void read(std::span<const OutputLine> lines);
    /// Each is false if nothing was waiting.
    bool take_output();
    bool take_announcement();

    ProgressSetup setup_;
    const Clock& clock_;
    MessageSink& sink_;
    ProgressLog log_;
    OutputLog output_{sink_};
    std::mutex orders_mutex_;
    std::set<Order> orders_;
    std::array<LineSplitter, 2> streams_;
    std::pair<system::Descriptor, system::Descriptor> stop_ = system::message_pipe();
    bool lost_output_ = false;
    std::thread thread_;
};

}  // namespace memtide::record
