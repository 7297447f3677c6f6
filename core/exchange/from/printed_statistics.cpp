#include <fmt/core.h>

#include <set>

#include "exchange/from/log_lines.hpp"
#include "exchange/from/readers.hpp"
#include "exchange/limits.hpp"
#include "exchange/reading/log_clock.hpp"
#include "model/regex.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

struct Statistic {
    Holding now;
    /// Of a StatisticDiff.
    std::optional<Holding> before;
    std::size_t line = 0;
    /// The logger's own words.
    std::string_view prefix;

    /// What its list is sorted by, largest first.
    std::int64_t key() const { return std::abs(now.bytes - before.value_or(Holding{}).bytes); }
};

/// A logger's own words may come first. They end in a bracket, a level, a colon or a dash, and a space.
std::string_view without_prefix(std::string_view text) {
    static const Regex prefix(
        R"(^(?:.*(?:\b(?:DEBUG|INFO|WARNING|ERROR):[\w.]+:|(?:\]|:| -| \||\b(?:DEBUG|INFO|WARN|WARNING|ERROR)|\d:\d\d(?:[.,]\d+)?)\s+))?(?:#?\d+[.):] )?(.+))");
    const auto found = prefix.search(trim(text));
    return found ? (*found)[1] : text;
}

bool starts_like_one(std::string_view content) {
    static const Regex start(R"((?i)\.py:\d+: +size=)");
    return content.find('=') != std::string_view::npos && start.search(content);
}

std::optional<Statistic> statistic_in(const Input& input, std::string_view content, std::size_t line, Code& code) {
    // The second is how the manual of tracemalloc prints them.
    static const Regex form(
        R"((?i):(\d{1,9}): +(?:size=([\d.]+) ([KMGT]?i?B)(?: \(([+-][\d.]+) ([KMGT]?i?B)\))? *, *count=(\d{1,15})(?: \(([+-]\d{1,15})\))?\s*(?:,|$)|([\d.]+) (KiB)\s*$))");
    const auto found = content.find('B') == std::string_view::npos ? std::nullopt : form.search(content);
    if (!found) {
        return std::nullopt;
    }
    const auto number = [&](std::size_t group) { return plain_number((*found)[group]).value_or(0); };
    const auto size = [&](std::size_t group) {
        return number(group) * static_cast<double>(unit_size((*found)[group + 1]).value_or(1));
    };
    const std::string_view file = without_prefix(text_before(content, found->front()));
    const StackId stack = code.add({{code.add_python(file, static_cast<std::int64_t>(number(1)))}, Domain::Python});
    Statistic statistic{{stack, to_bytes(input, line, size(2) + size(8), 1), static_cast<std::int64_t>(number(6))}};
    statistic.line = line;
    statistic.prefix = file.empty() ? file : text_before(content, file);
    if (!(*found)[4].empty()) {
        // Both are rounded.
        statistic.before = {stack, to_bytes(input, line, std::max(0.0, size(2) - size(4)), 1),
                            static_cast<std::int64_t>(number(6) - number(7))};
    }
    return statistic;
}

/// A job that prints both lists and differences prints different lines in each, so only the commoner kind is kept.
std::vector<Statistic> statistics_in(const Input& input, const Text& text, Code& code) {
    std::vector<Statistic> all;
    for (std::size_t line = 0; line < text.lines().size(); ++line) {
        input.check_stop();
        const std::string_view content = text.lines()[line].substr(0, longest_text);
        const auto statistic = statistic_in(input, content, line, code);
        // Only a line with no blocks ends at its count.
        if (statistic ? text.may_be_cut(line) && is_digit(content.back()) && statistic->now.blocks > 0 && !all.empty()
                      : starts_like_one(content) && (!all.empty() || mentions_text(content, "count"))) {
            text.reject(line, in_quotes(content) + " is not a whole line of tracemalloc's statistics");
        } else if (statistic) {
            all.push_back(*statistic);
        }
    }
    const bool differences =
        2 * std::ranges::count_if(all, [](const Statistic& each) { return each.before.has_value(); }) > std::ssize(all);
    std::erase_if(all, [&](const Statistic& each) { return each.before.has_value() != differences; });
    return all;
}

void keep_largest_process(Input& input, std::vector<Statistic>& all) {
    const auto speaker = [](const Statistic& each) { return speaker_of(lower_case(each.prefix)); };
    std::map<Who, std::pair<std::int64_t, std::size_t>> totals;
    for (const Statistic& each : all) {
        totals.try_emplace(speaker(each), 0, each.line).first->second.first += each.now.bytes;
    }
    totals.erase(Who{});
    if (totals.size() > 1) {
        const auto& largest = *std::ranges::max_element(totals, {}, [](const auto& each) { return each.second; });
        input.note(largest.second.second,
                   fmt::format("{} processes print statistics, and memtide used those of this one, the largest. To "
                               "import another, filter the log to its lines.",
                               totals.size()));
        std::erase_if(all, [&](const Statistic& each) { return speaker(each) != largest.first; });
    }
}

bool follows_at_once(const Statistic& one, const Statistic& next) {
    if (next.line != one.line + 1) {
        return false;
    }
    const auto first = find_stamp(one.prefix, 0);
    const auto second = find_stamp(next.prefix, 0);
    return !first || !second || std::chrono::abs(second->time - first->time) < std::chrono::seconds(2);
}

/// Those are all named by their outermost frame, and so look like lists of one line, but for their falling sizes.
bool are_of_tracebacks(std::span<const Statistic> all) {
    std::size_t repeats = 0;
    std::size_t falls = 0;
    for (std::size_t index = 1; index < all.size(); ++index) {
        if (all[index].now.stack == all[index - 1].now.stack && follows_at_once(all[index - 1], all[index])) {
            ++repeats;
            falls += all[index].key() < all[index - 1].key() / 10 * 9 ? 1 : 0;
        }
    }
    return 4 * falls > repeats;
}

}  // namespace

std::optional<Source> from_printed_statistics(Input& input, const Text& text, Code& code) {
    std::vector<std::size_t> starts;
    std::vector<HeapState> states;
    HeapState before{.inferred = true};
    std::set<StackId> seen;
    std::vector<Statistic> all = statistics_in(input, text, code);
    keep_largest_process(input, all);
    const bool of_tracebacks = are_of_tracebacks(all);
    const auto starts_list = [&](const Statistic& last, const Statistic& next) {
        const std::int64_t rounding = next.before ? next.now.bytes / 10 : 0;
        return next.key() > last.key() + rounding ||
               (seen.contains(next.now.stack) &&
                (!follows_at_once(last, next) ||
                 (!of_tracebacks && next.now.stack == states.back().live.front().stack)));
    };
    const Statistic* last = nullptr;
    for (const Statistic& statistic : all) {
        if (last == nullptr || starts_list(*last, statistic)) {
            starts.push_back(statistic.line);
            states.emplace_back();
            seen.clear();
        }
        states.back().live.push_back(statistic.now);
        if (statistic.before && states.size() == 1) {
            before.live.push_back(*statistic.before);
        }
        seen.insert(statistic.now.stack);
        last = &statistic;
    }
    if (states.empty()) {
        return std::nullopt;
    }
    Moments moments = times_of_lines(input, text, starts);
    Source source{.format = "printed tracemalloc statistics",
                  .measure = "only the lines that tracemalloc printed, rounded",
                  .clock = moments.clock};
    for (std::size_t index = 0; index < states.size(); ++index) {
        states[index].time = moments.times.empty() ? std::chrono::seconds(index) : moments.times[index];
    }
    std::ranges::stable_sort(states, {}, &HeapState::time);
    if (!before.live.empty()) {
        before.time =
            states.front().time - (states.size() > 1 ? states[1].time - states[0].time : std::chrono::seconds(1));
        source.states.push_back(std::move(before));
    }
    std::ranges::move(states, std::back_inserter(source.states));
    return source;
}

}  // namespace memtide::exchange
