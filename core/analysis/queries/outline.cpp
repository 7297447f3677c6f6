#include "analysis/queries/outline.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "model/error.hpp"
#include "model/quantities.hpp"
#include "model/regex.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

/// "epoch" from "epoch */*:".
std::string name_in(std::string pattern) {
    std::ranges::replace(pattern, '*', ' ');
    const auto is_word = [](unsigned char letter) { return std::isalpha(letter) != 0 || letter > 127; };
    const auto first = std::ranges::find_if(pattern, is_word);
    const auto last = std::find_if(first, pattern.end(), [&](unsigned char letter) {
        return !is_word(letter) && letter != ' ' && letter != '_' && letter != '-';
    });
    const std::string name(first, last);
    const std::string words = name.substr(0, name.find("  "));
    return words.empty() ? "mark" : elide(words.substr(0, words.find_last_not_of(" _-") + 1), 30);
}

std::vector<Period> given_phases(std::span<const Mark> marks, Time end) {
    std::vector<Period> periods;
    std::map<std::string_view, std::vector<std::size_t>> open;
    for (const Mark& mark : marks) {
        if (mark.kind == MarkKind::PhaseStart) {
            open[mark.label].push_back(periods.size());
            periods.push_back({mark.label, {mark.time, std::max(mark.time, end)}});
        } else if (mark.kind == MarkKind::PhaseEnd && !open[mark.label].empty()) {
            periods[open[mark.label].back()].range.to = mark.time;
            open[mark.label].pop_back();
        }
    }
    return periods;
}

/// Of processes that ran at the same time one speaks for all: that with the steps, or else the largest.
std::vector<ImageId> leading_images(const store::CaptureReader& capture, std::span<const FoundPhase> phases,
                                    const Loop* steps) {
    std::vector<Image> images = capture.images();
    std::erase_if(images, [&](const Image& image) {
        return !std::ranges::binary_search(phases, image.id, {}, &FoundPhase::image) || is_worker(image.role);
    });
    std::ranges::stable_sort(images, std::greater{}, [&](const Image& image) {
        return std::pair(steps != nullptr && image.id == steps->image, image.peak_rss);
    });
    std::vector<ImageId> leading;
    std::vector<TimeRange> lives;
    for (const Image& image : images) {
        const TimeRange life{image.started, image.ended.value_or(Time::max())};
        if (std::ranges::none_of(lives, [&](TimeRange other) { return other.overlaps(life); })) {
            leading.push_back(image.id);
            lives.push_back(life);
        }
    }
    return leading;
}

/// Each moment goes to its innermost phase. `nested` is in order of start and depth.
std::vector<Period> flattened(std::span<const FoundPhase> nested) {
    // What an outer phase has left between two inner ones is mostly the uncertainty of their borders.
    constexpr Time shortest_rest = 200ms;
    std::vector<Period> periods;
    std::vector<const FoundPhase*> open;
    Time done = Time::min();
    const auto give_until = [&](Time time) {
        const FoundPhase& phase = *open.back();
        const TimeRange range{std::max(done, phase.from), std::min(time, phase.to)};
        if (range.length() >= shortest_rest || (range.length() > Time{} && range.length() == phase.to - phase.from)) {
            periods.push_back({phase.name, range});
        }
        done = std::max(done, range.to);
    };
    const auto advance_to = [&](Time time) {
        for (; !open.empty() && open.back()->to <= time; open.pop_back()) {
            give_until(time);
        }
        if (!open.empty()) {
            give_until(time);
        }
    };
    for (const FoundPhase& phase : nested) {
        advance_to(phase.from);
        open.push_back(&phase);
    }
    advance_to(Time::max());
    return periods;
}

Epochs given_epochs(std::span<const Mark> marks, Time end) {
    std::map<std::string, std::vector<const Mark*>> series;
    for (const Mark& mark : marks) {
        if (mark.kind == MarkKind::Moment) {
            series[without_numbers(mark.label)].push_back(&mark);
        }
    }
    Epochs epochs;
    const bool are_late = 2 * std::ranges::count(marks, true, &Mark::late) > std::ssize(marks);
    for (auto& [pattern, alike] : series) {
        // Every rank of a job announces the same epoch.
        const Time together = (alike.back()->time - alike.front()->time) / std::ssize(alike) / 10;
        const auto repeats = std::ranges::unique(
            alike, [&](const Mark* kept, const Mark* next) { return next->time - kept->time <= together; });
        alike.erase(repeats.begin(), repeats.end());
        if (alike.size() > std::max<std::size_t>(epochs.periods.size(), 1) && !are_late) {
            epochs = {name_in(pattern)};
            for (std::size_t index = 0; index < alike.size(); ++index) {
                const Time to = index + 1 < alike.size() ? alike[index + 1]->time : std::max(end, alike[index]->time);
                epochs.periods.push_back({alike[index]->label, {alike[index]->time, to}});
            }
        }
    }
    return epochs;
}

std::optional<TimeRange> range_of_step(const store::CaptureReader& capture, std::int64_t count) {
    const std::vector<Step> steps = steps_of(capture);
    const auto next = std::ranges::lower_bound(steps, count, {}, &Step::count);
    if (next == steps.end()) {
        return std::nullopt;
    }
    const Step& last = next == steps.begin() ? *next : next[-1];
    const double along = next->count > last.count
                             ? static_cast<double>(count - last.count) / static_cast<double>(next->count - last.count)
                             : 0;
    const Time time = last.time + from_seconds(along * to_seconds(next->time - last.time));
    return TimeRange{time, time};
}

std::string list_names(std::span<const Period> periods) {
    constexpr std::size_t most_names = 8;
    std::vector<std::string> names;
    std::vector<std::string> patterns;
    for (const Period& period : periods) {
        if (names.size() < most_names && std::ranges::count(patterns, without_numbers(period.name)) == 0) {
            patterns.push_back(without_numbers(period.name));
            names.push_back("'" + elide(period.name, 40) + "'");
        }
    }
    return names.empty() ? "It has none" : fmt::format("It has, for example, {}", fmt::join(names, ", "));
}

}  // namespace

std::string Phases::at(Time time) const {
    const auto latest_first = periods | std::views::reverse;
    const auto found =
        std::ranges::find_if(latest_first, [&](const Period& each) { return each.range.touches({time, time}); });
    return found != latest_first.end() ? found->name : "";
}

Phases phases_in(const store::CaptureReader& capture, std::span<const Mark> marks, const Loops& loops) {
    const Time end = capture.run().duration;
    if (std::vector<Period> given = given_phases(marks, end); !given.empty()) {
        return {std::move(given), true};
    }
    const std::vector<FoundPhase> found = capture.found_phases();
    Phases phases;
    for (const ImageId image :
         found.empty() ? std::vector<ImageId>{} : leading_images(capture, found, loops.steps_in({Time{}, end}))) {
        const auto own = std::ranges::equal_range(found, image, {}, &FoundPhase::image);
        std::ranges::move(flattened({own.begin(), own.end()}), std::back_inserter(phases.periods));
    }
    std::ranges::stable_sort(phases.periods, {}, [](const Period& period) { return period.range.from; });
    return phases;
}

Epochs epochs_in(const store::CaptureReader& capture, std::span<const Mark> marks, const Loops& loops) {
    const Time end = capture.run().duration;
    const Loop* steps = loops.steps_in({Time{}, end});
    const Loop* loop = steps != nullptr ? loops.epochs_around(*steps) : nullptr;
    if (Epochs given = given_epochs(marks, end); !given.periods.empty() || loop == nullptr) {
        return given;
    }
    Epochs epochs{.name = std::string(name_of_epoch(*loop)), .loop = *loop};
    for (const LoopCount& count : capture.counts_of(*loop)) {
        if (!epochs.periods.empty()) {
            epochs.periods.back().range.to = count.time;
        }
        epochs.periods.push_back(
            {fmt::format("{} {}", epochs.name, count.number), {count.time, std::max(count.time, loop->ended)}});
    }
    return epochs;
}

std::vector<Step> found_steps(const store::CaptureReader& capture, const Loops& loops) {
    const Loop* loop = loops.steps_in({Time{}, capture.run().duration});
    std::vector<Step> steps;
    for (const LoopCount& count : loop != nullptr ? capture.counts_of(*loop) : std::vector<LoopCount>{}) {
        steps.push_back({count.time, count.count, count.number});
    }
    return steps;
}

std::vector<Step> steps_of(const store::CaptureReader& capture) {
    std::vector<Step> given = capture.steps();
    return given.empty() ? found_steps(capture, Loops(capture)) : given;
}

std::optional<Time> end_of_first_imports(const Scope& scope) {
    constexpr Time longest_pause = 1500ms;
    const auto largest = std::ranges::max_element(scope.images(), {}, &Image::peak_rss);
    std::optional<Time> end;
    for (const FoundPhase& phase :
         scope.images().empty() ? std::vector<FoundPhase>{} : scope.capture().found_phases()) {
        if (phase.image == largest->id && phase.name == "imports" &&
            phase.from <= end.value_or(largest->started) + longest_pause) {
            end = std::max(end.value_or(phase.to), phase.to);
        }
    }
    return end;
}

TimeRange range_named(const store::CaptureReader& capture, const std::string& text) {
    std::string as_time;
    try {
        const Time time = parse_time(text);
        return {time, time};
    } catch (const Error& error) {
        as_time = error.what();
    }
    const std::vector<Mark> marks = capture.marks();
    const Loops loops(capture);
    std::vector<Period> periods = phases_in(capture, marks, loops).periods;
    for (const Mark& mark : marks) {
        if (mark.kind == MarkKind::Moment || mark.kind == MarkKind::Snapshot) {
            periods.push_back({mark.label, {mark.time, mark.time}});
        }
    }
    if (Epochs epochs = epochs_in(capture, marks, loops); epochs.loop) {
        std::ranges::move(epochs.periods, std::back_inserter(periods));
    }
    const auto all_named = [&](std::string_view name) {
        std::vector<Period> named;
        std::ranges::copy_if(periods, std::back_inserter(named),
                             [&](const Period& each) { return lower_case(each.name) == lower_case(name); });
        return named;
    };
    if (const std::vector<Period> named = all_named(text); !named.empty()) {
        return {named.front().range.from, named.back().range.to};
    }
    if (const auto parts = Regex(R"(^(.+):([1-9]\d{0,8})$)").search(text)) {
        const std::vector<Period> named = all_named((*parts)[1]);
        if (const std::size_t which = std::stoul(std::string((*parts)[2])); which <= named.size()) {
            return named[which - 1].range;
        }
    }
    const auto step = Regex(R"(^step (\d{1,15})$)").search(text);
    if (const auto range = step ? range_of_step(capture, std::stoll(std::string((*step)[1]))) : std::nullopt) {
        return *range;
    }
    throw Error(
        fmt::format("{}. Nor is it a phase, an epoch or a mark of this capture. {}", as_time, list_names(periods)));
}

}  // namespace memtide::analysis
