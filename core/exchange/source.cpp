#include "exchange/source.hpp"

#include <algorithm>

#include "exchange/limits.hpp"
#include "model/origin.hpp"

namespace memtide::exchange {
namespace {

/// Readings that share a time, as in a log without fractions of a second, are spread over the usual gap.
void part_ties(std::vector<Reading>& readings) {
    Time gap = std::chrono::minutes(1);
    for (std::size_t index = 1; index < readings.size(); ++index) {
        const Time step = readings[index].time - readings[index - 1].time;
        gap = step > Time{} ? std::min(gap, step) : gap;
    }
    gap = readings.front().time == readings.back().time ? Time{} : gap;
    for (auto first = readings.begin(); first != readings.end();) {
        const auto last = std::ranges::upper_bound(first, readings.end(), first->time, {}, &Reading::time);
        for (auto tie = first; tie != last; ++tie) {
            tie->time += gap * (tie - first) / (last - first);
            tie->time = tie == readings.begin() ? tie->time : std::max(tie->time, tie[-1].time + Time{1});
        }
        first = last;
    }
}

void sort_readings(std::vector<Reading>& readings) {
    std::ptrdiff_t balance = 0;
    for (std::size_t index = 1; index < readings.size(); ++index) {
        balance += std::clamp<std::int64_t>((readings[index].time - readings[index - 1].time).count(), -1, 1);
    }
    if (balance < 0) {
        std::ranges::reverse(readings);
    }
    std::ranges::stable_sort(readings, {}, &Reading::time);
}

template <class Whole, class Visit>
void for_each_time(Whole& source, Visit visit) {
    const auto visit_all = [&](auto& list) {
        for (auto& each : list) {
            visit(each.time);
        }
    };
    for (auto& [key, readings] : source.curves) {
        visit_all(readings);
    }
    visit_all(source.states);
    visit_all(source.marks);
    visit_all(source.errors);
    visit_all(source.steps);
}

}  // namespace

bool Source::has_host_memory() const {
    return std::ranges::any_of(curves, [](const auto& curve) { return !curve.first.gpu; });
}

std::size_t Source::reading_count() const {
    std::size_t count = marks.size() + states.size();
    for (const auto& [key, readings] : curves) {
        count += readings.size();
    }
    return count;
}

std::optional<TimeRange> Source::span() const {
    std::optional<TimeRange> range;
    for_each_time(*this, [&](Time time) {
        range = range ? TimeRange{std::min(range->from, time), std::max(range->to, time)} : TimeRange{time, time};
    });
    return range;
}

void Source::retime(const std::function<Time(Time)>& mapping) {
    for_each_time(*this, [&](Time& time) { time = mapping(time); });
}

void Source::shift(Time by) {
    retime([by](Time time) { return time + by; });
}

void Source::append(Source later) {
    const auto join = [](auto& list, auto& more) { std::ranges::move(more, std::back_inserter(list)); };
    for (auto& [key, readings] : later.curves) {
        join(curves[key], readings);
    }
    gpus.merge(later.gpus);
    join(states, later.states);
    join(marks, later.marks);
    join(errors, later.errors);
    join(steps, later.steps);
}

void Source::sort_curves() {
    std::erase_if(curves, [](const auto& curve) { return curve.second.empty(); });
    for (auto& [key, readings] : curves) {
        sort_readings(readings);
        part_ties(readings);
    }
    if (!steps.empty()) {
        sort_readings(steps);
        part_ties(steps);
    }
    std::ranges::stable_sort(marks, {}, &Mark::time);
}

FrameId Code::add(const Frame& frame) {
    return frames_.try_emplace(frame, FrameId{static_cast<std::int32_t>(frames_.size() + 1)}).first->second;
}

FrameId Code::add_python(std::string_view file, std::int64_t line, std::string_view function) {
    return add(Frame{.function = std::string(function),
                     .file = std::string(file.substr(0, longest_text)),
                     .line = line > 0 && line < gib ? static_cast<int>(line) : 0,
                     .language = Language::Python,
                     .origin = origin_of_python_file(file)});
}

StackId Code::add(Stack stack) {
    stack.frames.resize(std::min(stack.frames.size(), deepest_nesting));
    if (stack.frames.empty()) {
        stack.frames.push_back(add(Frame{.function = "(no stack was kept)"}));
    }
    return stacks_.try_emplace(std::move(stack), StackId{static_cast<std::int32_t>(stacks_.size() + 1)}).first->second;
}

}  // namespace memtide::exchange
