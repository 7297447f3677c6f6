#include "exchange/plausibility_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace memtide::exchange {
namespace {

using Readings = std::vector<Reading>;

/// The mean distance between readings that are `lag` apart.
double jumpiness(const Readings& readings, std::size_t lag) {
    double sum = 0;
    for (std::size_t index = lag; index < readings.size(); ++index) {
        sum += std::abs(static_cast<double>(readings[index].value - readings[index - lag].value));
    }
    return readings.size() > lag ? sum / static_cast<double>(readings.size() - lag) : 0;
}

/// A label that differs from one reading to the next names a moment, and not a process.
void join_passing_names(Source& source) {
    std::size_t processes = 0;
    std::size_t readings = 0;
    std::map<Time, std::size_t> at_once;
    for (const auto& [key, curve] : source.curves) {
        processes += key.metric == Metric::Rss ? 1 : 0;
        readings += key.metric == Metric::Rss ? curve.size() : 0;
        at_once[key.metric == Metric::Rss && !curve.empty() ? curve.front().time : Time::min()] += 1;
    }
    if (source.clock == Clock::None || processes < 4 || readings >= 2 * processes || at_once.size() < processes) {
        return;
    }
    Readings all;
    std::erase_if(source.curves, [&](const auto& curve) {
        all.insert(all.end(), curve.second.begin(),
                   curve.first.metric == Metric::Rss ? curve.second.end() : curve.second.begin());
        return curve.first.metric == Metric::Rss;
    });
    std::ranges::stable_sort(all, {}, &Reading::time);
    source.curves[{}] = std::move(all);
}

/// Rows may be shuffled, and are then smoother once sorted. Durations, or several runs, are not.
bool is_no_clock(const Readings& readings) {
    if (std::ranges::is_sorted(readings, {}, &Reading::time) ||
        std::ranges::is_sorted(readings, std::greater{}, &Reading::time)) {
        return false;
    }
    Readings sorted = readings;
    std::ranges::stable_sort(sorted, {}, &Reading::time);
    return jumpiness(sorted, 1) > 2 * jumpiness(readings, 1);
}

/// How many curves seem to take turns in it, if several do.
std::optional<std::size_t> turns_in(const Readings& readings) {
    constexpr std::size_t most_turns = 16;
    const double usual = jumpiness(readings, 1);
    for (std::size_t turns = 2; turns <= most_turns && 4 * turns <= readings.size() && usual > mib; ++turns) {
        if (4 * jumpiness(readings, turns) < usual) {
            return turns;
        }
    }
    return std::nullopt;
}

}  // namespace

void check_plausibility(Input& input, Source& source) {
    join_passing_names(source);
    const auto is_unsound = [](const auto& curve) { return is_no_clock(curve.second); };
    if (source.clock == Clock::Relative && std::ranges::any_of(source.curves, is_unsound)) {
        if (!input.options.interval) {
            input.fail(
                "its times go back and forth, so they may be durations or come from several runs: import one run, or "
                "give --interval to use the order of the lines");
        }
        for (auto& [key, readings] : source.curves) {
            for (Reading& reading : readings) {
                reading.time = std::chrono::seconds(&reading - readings.data());
            }
        }
        source.clock = Clock::None;
        source.steps.clear();
        source.marks.clear();
    }
    for (const auto& [key, readings] : source.curves) {
        if (const auto turns = turns_in(readings)) {
            input.note(
                fmt::format("the readings repeat a pattern of {0}. If they are of {0} processes or GPUs, the verdict "
                            "is wrong: name those in a column, or with (?P<process>...) in --pattern.",
                            *turns));
            return;
        }
    }
}

}  // namespace memtide::exchange
