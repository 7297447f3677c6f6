#include "exchange/series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "exchange/limits.hpp"
#include "exchange/reading/labels.hpp"
#include "exchange/reading/numbers.hpp"
#include "model/error.hpp"
#include "model/regex.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

using namespace std::chrono_literals;

struct Named {
    Source source;
    std::string name;
    std::vector<std::string> numbers;
    std::optional<Stamp> date;

    /// "before" comes first, and "final" after all that have numbers.
    auto place() const {
        const Label words(name);
        std::vector<double> values;
        std::ranges::transform(numbers, std::back_inserter(values),
                               [](const std::string& each) { return plain_number(each).value_or(0); });
        const int part = !numbers.empty()                                                       ? 1
                         : words.has_any("before start initial init first base baseline early") ? 0
                                                                                                : 2;
        return std::pair(part, values);
    }
};

std::vector<Named> by_name(std::vector<Source> files) {
    static const Regex number(R"(\d+(?:\.\d+)?)");
    // run-1/heap.pickle and run-2/heap.pickle differ only in their folders.
    const bool same_names = files.size() > 1 && std::ranges::all_of(files, [&](const Source& file) {
                                return file.file.filename() == files.front().file.filename();
                            });
    std::vector<Named> named;
    for (Source& file : files) {
        const std::string name = (same_names ? file.file : file.file.filename()).string();
        Named& each = named.emplace_back(Named{std::move(file), name, {}, find_stamp(name, 0)});
        each.date = each.date && each.date->form == Stamp::Dated ? each.date : std::nullopt;
        for (std::string_view rest = name; const auto found = number.search(rest);) {
            each.numbers.emplace_back(found->front());
            rest = text_after(rest, found->front());
        }
    }
    std::ranges::stable_sort(named, {}, &Named::place);
    return named;
}

/// The places of the numbers that differ from one name to another, or of all if there is only one name.
std::vector<std::size_t> varying_numbers(std::span<const Named> files) {
    std::vector<std::size_t> places;
    const std::size_t count = files.front().numbers.size();
    if (std::ranges::all_of(files, [&](const Named& file) { return file.numbers.size() == count; })) {
        for (std::size_t place = 0; place < count; ++place) {
            const auto differs = [&](const Named& file) { return file.numbers[place] != files.front().numbers[place]; };
            places.insert(places.end(), files.size() == 1 || std::ranges::any_of(files, differs) ? 1 : 0, place);
        }
    }
    return places;
}

bool rises(const Moments& moments, Time least_gap) {
    return std::ranges::adjacent_find(moments.times, [&](Time one, Time next) { return next - one < least_gap; }) ==
           moments.times.end();
}

/// A date, a count from 1970, or seconds with a fraction. A whole number may as well be a step.
Moments times_in_names(std::span<const Named> files) {
    Input input{files.front().name, files.front().source.changed};
    std::vector<Stamp> stamps;
    if (std::ranges::all_of(files, [](const Named& file) { return file.date.has_value(); })) {
        std::ranges::transform(files, std::back_inserter(stamps), [](const Named& file) { return *file.date; });
        return resolve(input, stamps);
    }
    for (const std::size_t place : varying_numbers(files)) {
        stamps.clear();
        bool telling = false;
        for (const Named& file : files) {
            const auto stamp = stamp_of_number(plain_number(file.numbers[place]).value_or(-1e18), 1, 0);
            if (stamp && (stamps.empty() || stamp->form == stamps.front().form)) {
                stamps.push_back(*stamp);
                telling = telling || stamp->form == Stamp::SinceEpoch ||
                          (files.size() > 1 && file.numbers[place].find('.') != std::string::npos);
            }
        }
        if (telling && stamps.size() == files.size()) {
            return resolve(input, stamps);
        }
    }
    return {};
}

/// Copying makes the times of change useless, which shows in that they no longer fit the names.
Moments choose_times(std::span<const Named> files, std::vector<std::string>& notices) {
    Moments changed{Clock::Absolute};
    std::ranges::transform(files, std::back_inserter(changed.times),
                           [](const Named& file) { return file.source.changed; });
    Moments named = times_in_names(files);
    if (named.clock == Clock::None || !rises(named, Time{1})) {
        if (files.size() < 3 || !rises(changed, 1s)) {
            return {};
        }
        notices.emplace_back(
            "The snapshots hold no times, so each was placed at the time when its file was last changed.");
        return changed;
    }
    const Time offset = changed.times.front() - named.times.front();
    const Time slack = std::min<Time>(5s, (named.times.back() - named.times.front()) / 10);
    const auto fit = [&](Time by_name, Time by_change) {
        return std::chrono::abs(by_name + offset - by_change) < slack;
    };
    if (named.clock == Clock::Relative && std::ranges::equal(named.times, changed.times, fit)) {
        std::ranges::for_each(named.times, [&](Time& time) { time += offset; });
        named.clock = Clock::Absolute;
    }
    return named;
}

void note_doubtful_order(std::span<const Named> files, std::vector<std::string>& notices) {
    const bool alike = std::ranges::all_of(
        files, [&](const Named& file) { return without_numbers(file.name) == without_numbers(files.front().name); });
    if (files.size() < 2 || (alike && (files.front().date || varying_numbers(files).size() == 1))) {
        return;
    }
    constexpr std::size_t most_listed = 8;
    std::string order;
    for (const Named& file : files.first(std::min(files.size(), most_listed))) {
        order += (order.empty() ? "" : ", ") + elide(file.name, 60);
    }
    notices.push_back(fmt::format(
        "The names differ in more than one number. The files were taken for one process, in this order: {}{}.", order,
        files.size() > most_listed ? ", ..." : ""));
}

[[noreturn]] void refuse_as_one(const Source& one, const Source& other) {
    throw Error(fmt::format(
        "{} and {} are of different processes: import each process's files separately, and use 'memtide compare'",
        one.file.string(), other.file.string()));
}

void refuse_ranks(std::span<const Source> files) {
    static const Regex rank(R"((?i)(?<![a-z])(?:rank|pid|worker)[-_ =]?(\d+))");
    const auto rank_of = [](const Source& file) {
        const std::string name = file.file.filename().string();
        const auto found = rank.search(name);
        return found ? std::string(found->back()) : "";
    };
    for (const Source& file : files) {
        if (rank_of(file) != rank_of(files.front())) {
            refuse_as_one(files.front(), file);
        }
    }
}

/// Two histories of one process agree on what was reserved, where they overlap.
bool continues(const Source& earlier, const Source& later) {
    const Time end = earlier.span()->to;
    return later.span()->from >= end || std::ranges::all_of(earlier.curves, [&](const auto& curve) {
               const auto same = later.curves.find(curve.first);
               if (same == later.curves.end() || curve.first.metric != Metric::GpuProcessUsed) {
                   return same != later.curves.end();
               }
               const auto after = std::ranges::upper_bound(same->second, end, {}, &Reading::time);
               return after == same->second.begin() || after[-1].value == curve.second.back().value;
           });
}

/// A later file's history may reach back over an earlier one's.
Source join_by_time(std::vector<Source> files) {
    std::ranges::stable_sort(files, {}, [](const Source& file) { return file.span()->to; });
    Source whole = std::move(files.front());
    for (Source& file : std::span(files).subspan(1)) {
        if (!continues(whole, file)) {
            refuse_as_one(whole, file);
        }
        const auto is_covered = [end = whole.span()->to](const auto& each) { return each.time <= end; };
        std::erase_if(file.states, is_covered);
        std::erase_if(file.marks, is_covered);
        std::erase_if(file.errors, is_covered);
        for (auto& [key, readings] : file.curves) {
            std::erase_if(readings, is_covered);
        }
        whole.append(std::move(file));
    }
    return whole;
}

bool is_dated(const Source& file) {
    return file.clock >= Clock::Local;
}

void keep_only_end(Source& file) {
    const Time end = file.states.back().time;
    file.states.erase(file.states.begin(), file.states.end() - 1);
    file.states.front().allocated.clear();
    for (auto& [key, readings] : file.curves) {
        readings = {{end, readings.back().value}};
    }
    std::ranges::for_each(file.marks, [&](Mark& mark) { mark.time = end; });
    std::ranges::for_each(file.errors, [&](GpuError& error) { error.time = end; });
}

/// The histories of one GPU overlap, and only their times tell by how much.
void drop_undated_histories(std::vector<Source>& files, std::vector<std::string>& notices) {
    const auto undated = std::ranges::find_if_not(files, is_dated);
    const bool on_gpus = std::ranges::any_of(files, [](const Source& file) { return !file.gpus.empty(); });
    if (files.size() == 1 || !on_gpus || undated == files.end()) {
        return;
    }
    if (std::ranges::any_of(files, is_dated)) {
        notices.push_back(fmt::format("Snapshots with no times in their history were left out, such as {}.",
                                      undated->file.filename().string()));
        std::erase_if(files, std::not_fn(is_dated));
    } else if (std::ranges::any_of(files, [](const Source& file) { return file.states.size() > 1; })) {
        notices.emplace_back(
            "The histories have no times, so only the end of each was taken. To see one, import its file alone.");
        std::ranges::for_each(files, keep_only_end);
    }
}

}  // namespace

Source join_snapshots(std::vector<Source> files, std::vector<std::string>& notices) {
    refuse_ranks(files);
    drop_undated_histories(files, notices);
    if (std::ranges::all_of(files, is_dated) || (files.size() == 1 && files.front().states.size() > 1)) {
        return join_by_time(std::move(files));
    }
    std::vector<Named> named = by_name(std::move(files));
    note_doubtful_order(named, notices);
    for (Named& file : std::span(named).subspan(1)) {
        std::erase_if(file.source.states, [](const HeapState& state) { return state.inferred; });
    }
    const bool one_each = std::ranges::all_of(named, [](const Named& file) { return file.source.states.size() == 1; });
    const Moments moments = one_each ? choose_times(named, notices) : Moments{};
    Source whole{.format = named.front().source.format,
                 .measure = named.front().source.measure,
                 .clock = moments.clock,
                 .file = named.front().source.file};
    Time next{};
    for (std::size_t index = 0; index < named.size(); ++index) {
        Source& source = named[index].source;
        const TimeRange own = *source.span();
        source.shift((moments.times.empty() ? next : moments.times[index]) - own.from);
        next += own.length() + 1s;
        // More would hide the curve.
        if (constexpr std::size_t most_marked = 8; named.size() <= most_marked) {
            source.marks.push_back({source.span()->to, MarkKind::Snapshot, elide(named[index].name, 200)});
        }
        whole.append(std::move(source));
    }
    return whole;
}

}  // namespace memtide::exchange
