#include "record/progress/output_log.hpp"

#include <utility>

#include "model/text.hpp"

namespace memtide::record {

using namespace std::chrono_literals;

void OutputLog::read(std::span<const OutputLine> lines) {
    constexpr std::size_t most_waiting = 500;
    constexpr std::size_t longest_line = 500;
    for (const OutputLine& line : lines) {
        // A progress bar draws itself many times a second.
        if (line.redrawn && line.time < next_redraw_) {
            continue;
        }
        next_redraw_ = line.redrawn ? line.time + std::max<Time>(1s, line.time / 200) : next_redraw_;
        waiting_.push_back({++count_, line.time, elide(to_utf8(line.text), longest_line)});
        if (waiting_.size() > most_waiting) {
            waiting_.pop_front();
        }
    }
}

void OutputLog::flush_if_due(Time now) {
    if (now >= next_flush_ && !waiting_.empty()) {
        next_flush_ = now + 250ms;
        flush();
    }
}

void OutputLog::flush() {
    for (PrintedLine& line : std::exchange(waiting_, {})) {
        sink_.post(std::move(line));
    }
}

}  // namespace memtide::record
