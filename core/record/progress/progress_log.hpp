#pragma once

#include "record/messages.hpp"
#include "record/progress/line_splitter.hpp"
#include "record/progress/pattern.hpp"

namespace memtide::record {

/// Turns lines of output, and what the job announces itself, into steps and marks.
class ProgressLog {
public:
    ProgressLog(Patterns patterns, MessageSink& sink) : patterns_(std::move(patterns)), sink_(sink) {}

    /// Lines that came in one piece.
    void read(std::span<const OutputLine> lines);
    /// With a number, `count` is of no account.
    void announce_steps(Time time, std::int64_t count, std::optional<std::int64_t> number);
    void add_mark(Mark mark);

    /// Posts a step that was being held in case more would follow.
    void flush_if_due(Time now);
    void finish();

private:
    /// Steps are counted from one source only: the first to give any.
    enum class Source { None, Output, Job };

    std::optional<Pattern::Match> search(std::optional<Pattern>& pattern, const OutputLine& line);
    void add_steps(Source source, Step step);
    std::int64_t steps_until(std::int64_t number, Time time);
    void flush();

    Patterns patterns_;
    MessageSink& sink_;
    Source source_ = Source::None;
    Step latest_;
    /// When the steps that are not yet posted began.
    std::optional<Time> pending_since_;
    std::optional<std::int64_t> first_number_;
    /// Between the last two numbers that rose.
    std::int64_t stride_ = 1;
    Time interval_{};

    /// The text of the last mark, if its line is still being redrawn.
    std::string redrawn_mark_;
    std::int64_t marks_ = 0;
    std::int64_t step_matches_ = 0;
    std::int64_t mark_matches_ = 0;
    std::int64_t late_matches_ = 0;
    Time last_match_{};
    Time burst_until_ = Time::min();
};

}  // namespace memtide::record
