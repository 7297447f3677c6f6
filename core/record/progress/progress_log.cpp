#include "record/progress/progress_log.hpp"

#include <fmt/core.h>

#include <utility>

#include "model/error.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::record {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t most_marks = 100'000;
constexpr std::size_t longest_label = 200;

/// Keeps a day of steps, however fast, to about 120,000 rows.
Time spacing_at(Time time) {
    return std::max<Time>(20ms, time / 20'000);
}

}  // namespace

std::optional<Pattern::Match> ProgressLog::search(std::optional<Pattern>& pattern, const OutputLine& line) {
    try {
        return pattern ? pattern->search(line.text) : std::nullopt;
    } catch (const Error& error) {
        sink_.post(Notice{"pattern", error.what()});
        pattern.reset();
        return std::nullopt;
    }
}

void ProgressLog::read(std::span<const OutputLine> lines) {
    std::vector<Step> steps;
    std::vector<Mark> marks;
    for (const OutputLine& line : lines) {
        if (const auto match = search(patterns_.step, line)) {
            steps.push_back({line.time, 1, match->number});
        }
        if (const auto match = search(patterns_.mark, line)) {
            if (match->text != redrawn_mark_) {
                marks.push_back({.time = line.time, .label = std::string(trim(match->text))});
            }
            redrawn_mark_ = line.redrawn ? match->text : "";
        }
    }
    if (steps.empty() && marks.empty()) {
        return;
    }
    // Several at once after a silence have been lying in a buffer. A large one takes a few reads.
    const Time time = lines.back().time;
    if (std::max(steps.size(), marks.size()) >= 3 && time - last_match_ > 250ms) {
        burst_until_ = time + 10ms;
    }
    last_match_ = time;
    const bool late = time <= burst_until_;
    step_matches_ += std::ssize(steps);
    mark_matches_ += std::ssize(marks);
    late_matches_ += late ? std::ssize(steps) + std::ssize(marks) : 0;
    for (Step& step : steps) {
        step.late = late;
        add_steps(Source::Output, step);
    }
    for (Mark& mark : marks) {
        mark.late = late;
        add_mark(std::move(mark));
    }
}

void ProgressLog::announce_steps(Time time, std::int64_t count, std::optional<std::int64_t> number) {
    add_steps(Source::Job, {time, count, number});
}

std::int64_t ProgressLog::steps_until(std::int64_t number, Time time) {
    const std::int64_t last = latest_.number.value_or(number - 1);
    first_number_ = first_number_.value_or(number);
    if (number > last) {
        stride_ = number - last;
        interval_ = time - latest_.time;
        return stride_;
    }
    // Numbers start again each epoch. One that is only a little behind, and comes early, is from a slower rank.
    const bool far_or_due = last - number > stride_ || (number < last && time - latest_.time > interval_ * 3 / 4);
    const bool restarts = far_or_due && (number <= *first_number_ || number < last / 2);
    return restarts ? stride_ : 0;
}

void ProgressLog::add_steps(Source source, Step step) {
    constexpr std::int64_t most_steps = 1'000'000'000'000;
    source_ = source_ == Source::None ? source : source_;
    if (source != source_ || step.number.value_or(0) < 0 || step.number > most_steps || latest_.count > most_steps) {
        return;
    }
    const std::int64_t count = step.number ? steps_until(*step.number, step.time) : std::min(step.count, most_steps);
    if (count <= 0) {
        return;
    }
    flush_if_due(step.time);
    latest_ = {std::max(step.time, latest_.time), latest_.count + count, step.number, step.late};
    pending_since_ = pending_since_.value_or(latest_.time);
}

void ProgressLog::add_mark(Mark mark) {
    if (++marks_ <= most_marks) {
        mark.label = elide(to_utf8(mark.label), longest_label);
        sink_.post(std::move(mark));
    } else if (marks_ == most_marks + 1) {
        sink_.post(
            Notice{"marks",
                   fmt::format("Only the first {} marks were kept. For frequent events, use --step or memtide.step().",
                               format_count(most_marks))});
    }
}

void ProgressLog::flush_if_due(Time now) {
    if (pending_since_ && now - *pending_since_ >= spacing_at(now)) {
        flush();
    }
}

void ProgressLog::flush() {
    if (std::exchange(pending_since_, std::nullopt)) {
        sink_.post(latest_);
    }
}

void ProgressLog::finish() {
    flush();
    if (2 * late_matches_ > step_matches_ + mark_matches_) {
        sink_.post(Notice{"bursts",
                          "Steps or marks arrived in bursts, because the job buffers its output, so no rates are given "
                          "for them. Set PYTHONUNBUFFERED=1, run python -u or stdbuf -oL, or print with flush=True."});
    }
    for (const auto& [option, unmatched] : {std::pair{"--step", patterns_.step && step_matches_ == 0},
                                            std::pair{"--mark", patterns_.mark && mark_matches_ == 0}}) {
        if (unmatched) {
            sink_.post(
                Notice{option, fmt::format("{} matched no line of the job's output. Check the pattern; and if the job "
                                           "was killed with its output still in a buffer, set PYTHONUNBUFFERED=1.",
                                           option)});
        }
    }
}

}  // namespace memtide::record
