#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "exchange/from/readers.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

/// A MEM line and the CHLD lines after it.
struct Tick {
    Time time{};
    std::int64_t memory = 0;
    std::map<Pid, std::int64_t> children;
    /// A child could not be read, since it had just ended.
    bool lost_child = false;

    std::int64_t of_children() const {
        std::int64_t sum = 0;
        for (const auto& [pid, bytes] : children) {
            sum += bytes;
        }
        return sum;
    }
};

/// The file does not say whether -C was given. If it was, MEM is never below the children, and moves with them.
bool includes_children(std::span<const Tick> ticks) {
    std::int64_t moved = 0;
    std::int64_t moved_without = 0;
    std::int64_t with_children = 0;
    std::int64_t below = 0;
    for (std::size_t index = 0; index < ticks.size(); ++index) {
        const Tick& tick = ticks[index];
        const Tick& before = ticks[index > 0 ? index - 1 : 0];
        with_children += tick.children.empty() ? 0 : 1;
        below += tick.memory < tick.of_children() ? 1 : 0;
        if (!tick.lost_child && !before.lost_child) {
            moved += std::abs(tick.memory - before.memory);
            moved_without += std::abs(tick.memory - tick.of_children() - before.memory + before.of_children());
        }
    }
    return below * 10 <= with_children && moved_without < moved;
}

void add_run(Input& input, std::span<const Tick> ticks, Source& source) {
    const bool included = includes_children(ticks);
    if (std::ranges::any_of(ticks, [](const Tick& tick) { return !tick.children.empty(); })) {
        source.measure = "summed RSS, which counts shared pages once for each process";
        input.note(included ? "MEM moves with the children, so it was taken to include them (mprof run -C -M)."
                            : "MEM was taken for the parent alone (mprof run -M), and the children were added to it.");
    }
    if (!source.curves.empty() && !ticks.empty()) {
        source.marks.push_back({ticks.front().time, MarkKind::Restart, "a new run"});
    }
    for (const Tick& tick : ticks) {
        source.curves[{Metric::TreeFootprint}].push_back(
            {tick.time, tick.memory + (included ? 0 : tick.of_children())});
        for (const auto& [pid, bytes] : tick.children) {
            source.curves[{Metric::Rss, {pid, "child"}}].push_back({tick.time, bytes});
        }
        // The two are read a moment apart, so their difference is wrong when a child comes or goes.
        const Tick& before = &tick == ticks.data() ? tick : *(&tick - 1);
        if (!included || (!tick.lost_child &&
                          std::ranges::equal(tick.children | std::views::keys, before.children | std::views::keys))) {
            source.curves[{}].push_back(
                {tick.time, std::max<std::int64_t>(0, tick.memory - (included ? tick.of_children() : 0))});
        }
    }
}

bool is_mprof(const Text& text) {
    const auto start = std::span(text.lines()).first(std::min<std::size_t>(text.lines().size(), 50));
    return std::ranges::any_of(start, [](std::string_view line) {
        const auto words = split_at_blanks(line.substr(0, 1000));
        return (words.size() == 3 && words[0] == "MEM" && plain_number(words[1]) && plain_number(words[2]) > 1e8) ||
               (words.size() >= 6 && words[0] == "FUNC" && plain_number(words[3]) > 1e8);
    });
}

/// A time that has lost digits lies decades back.
std::optional<Time> time_of(std::string_view word) {
    const auto seconds = plain_number(word);
    return seconds >= 1e9 && seconds < 4e9 ? std::optional(from_seconds(*seconds)) : std::nullopt;
}

void note_functions(Input& input, const std::map<std::string_view, std::int64_t>& added) {
    std::vector<std::pair<std::string_view, std::int64_t>> largest(added.begin(), added.end());
    std::ranges::stable_sort(largest, std::greater{}, [](const auto& each) { return each.second; });
    for (const auto& [name, bytes] : std::span(largest).first(std::min<std::size_t>(largest.size(), 5))) {
        if (bytes >= mib / 10) {
            input.note(fmt::format("{} added {} in its calls.", elide(name, 80), format_bytes({bytes})));
        }
    }
}

}  // namespace

std::optional<Source> from_mprof(Input& input, const Text& text) {
    if (!is_mprof(text)) {
        return std::nullopt;
    }
    Source source{.format = "mprof",
                  .measure = "RSS as mprof read it, summed if it was run with -C",
                  .clock = Clock::Absolute,
                  .sees_exit = true};
    // The file is appended to, so it may hold several runs.
    std::vector<std::vector<Tick>> runs(1);
    std::map<std::string_view, std::int64_t> added;
    for (std::size_t line = 0; line < text.lines().size(); ++line) {
        input.check_stop();
        std::vector<std::string_view> words = split_at_blanks(text.lines()[line]);
        const std::size_t count = words.size();
        words.resize(std::max<std::size_t>(count, 6));
        const auto size = [&](std::size_t word) { return to_bytes(input, line, *plain_number(words[word]), mib); };
        // mprof always writes four decimals.
        const bool cut = text.may_be_cut(line) && count > 1 && words[0] != "FUNC" && words[count - 1].size() < 15;
        std::vector<Tick>& ticks = runs.back();
        if (words[0] == "CMDLINE") {
            source.command = trim(trim(text.lines()[line]).substr(words[0].size()));
            runs.emplace_back();
        } else if (words[0] == "MEM" && !cut && plain_number(words[1]) && time_of(words[2])) {
            // A negative size marks a failed read.
            if (plain_number(words[1]) >= 0) {
                ticks.push_back({*time_of(words[2]), size(1)});
            }
        } else if (const auto pid = plain_number(words[1]);
                   words[0] == "CHLD" && !cut && pid >= 0 && pid < gib && plain_number(words[2]) && !ticks.empty()) {
            ticks.back().lost_child = ticks.back().lost_child || plain_number(words[2]) <= 0;
            if (plain_number(words[2]) > 0) {
                // Older releases number the children from 0.
                ticks.back().children[Pid{static_cast<std::int32_t>(*pid)}] = size(2);
            }
        } else if (words[0] == "FUNC" && plain_number(words[2]) && time_of(words[3]) && plain_number(words[4]) &&
                   time_of(words[5])) {
            source.marks.push_back({*time_of(words[3]), MarkKind::PhaseStart, elide(words[1], 200)});
            source.marks.push_back({*time_of(words[5]), MarkKind::PhaseEnd, elide(words[1], 200)});
            added[words[1]] += size(4) - size(2);
        } else if (count > 0 && !words[0].starts_with('#') && (!ticks.empty() || is_listed(words[0], "MEM FUNC"))) {
            text.reject(line, in_quotes(text.lines()[line]) + " is not a whole line of mprof's");
        }
    }
    for (const std::vector<Tick>& ticks : runs) {
        add_run(input, ticks, source);
    }
    note_functions(input, added);
    return source;
}

}  // namespace memtide::exchange
