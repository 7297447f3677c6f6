#pragma once

#include <deque>

#include "record/messages.hpp"
#include "record/progress/line_splitter.hpp"

namespace memtide::record {

/// Passes the job's output on to the capture. Of a flood it keeps the end, where a traceback would be.
class OutputLog {
public:
    explicit OutputLog(MessageSink& sink) : sink_(sink) {}

    void read(std::span<const OutputLine> lines);
    void flush_if_due(Time now);
    void flush();

private:
    MessageSink& sink_;
    std::deque<PrintedLine> waiting_;
    std::int64_t count_ = 0;
    Time next_redraw_{};
    Time next_flush_{};
};

}  // namespace memtide::record
