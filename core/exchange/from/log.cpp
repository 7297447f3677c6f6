#include <fmt/core.h>

#include "exchange/from/log_lines.hpp"
#include "exchange/from/readers.hpp"
#include "exchange/limits.hpp"
#include "exchange/reading/log_clock.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

using Mentions = std::vector<const Mention*>;

/// A total, or a GPU's memory, that never changes and is not said to be in use.
bool is_capacity(const Mentions& mentions) {
    const Meaning& meaning = mentions.front()->meaning;
    std::map<GpuId, std::string_view> first_sizes;
    return (meaning.merit == Meaning::Total || meaning.place == Meaning::Gpu) &&
           std::ranges::all_of(mentions, [&](const Mention* each) {
               return first_sizes.try_emplace(each->gpu, each->size.digits).first->second == each->size.digits &&
                      (meaning.merit == Meaning::Total || !says_it_is_used(Label(each->label)));
           });
}

/// Of those that a log prints regularly, the one that measures the job best.
Mentions choose_quantity(Input& input, std::span<const Mention> all, Meaning::Place place) {
    std::map<std::pair<bool, Meaning>, Mentions> groups;
    std::size_t most = 0;
    for (const Mention& mention : all) {
        if (mention.meaning.place == place) {
            Mentions& group = groups[{mention.has_unit || input.options.unit, mention.meaning}];
            group.push_back(&mention);
            most = std::max(most, group.size());
        }
    }
    std::erase_if(groups, [&](const auto& group) {
        const auto& [key, mentions] = group;
        const bool is_rare = (mentions.size() * 4 < most || (mentions.size() == 1 && most >= 3)) &&
                             (key.second.merit != Meaning::Exact || mentions.size() < 4);
        return is_rare || is_capacity(mentions);
    });
    if (groups.empty()) {
        return {};
    }
    Mentions chosen = groups.rbegin()->second;
    if (const auto rival = std::next(groups.rbegin()); rival != groups.rend()) {
        const Mention& one = *chosen.front();
        const Mention& other = *rival->second.front();
        if (other.meaning.merit == one.meaning.merit && rival->first.first == groups.rbegin()->first.first) {
            input.fail(one.size.line, fmt::format("{} here and {} on line {} may be different things: pick one with "
                                                  "--pattern, as in 'memory: ([0-9.]+)'",
                                                  in_quotes(one.label), in_quotes(other.label), other.size.line + 1));
        }
    }
    std::map<std::string_view, std::size_t> labels;
    for (const Mention* mention : chosen) {
        ++labels[mention->label];
    }
    const auto [label, count] = *std::ranges::max_element(labels, {}, [](const auto& each) { return each.second; });
    if (count * 4 >= chosen.size() * 3) {
        std::erase_if(chosen, [label = label](const Mention* mention) { return mention->label != label; });
    } else if (labels.size() > 1) {
        input.note(
            fmt::format("sizes with {} labels, such as {} and {}, were taken for one curve. --pattern picks out one.",
                        labels.size(), in_quotes(labels.begin()->first), in_quotes(labels.rbegin()->first)));
    }
    return chosen;
}

struct Harvest {
    std::vector<Mention> mentions;
    std::map<std::size_t, Mark> events;
};

Harvest search(Input& input, const Text& text) {
    const std::optional<Regex> pattern =
        input.options.pattern ? std::optional(Regex(*input.options.pattern, "--pattern")) : std::nullopt;
    Harvest found;
    for (std::size_t line = 0; line < text.lines().size(); ++line) {
        input.check_stop();
        const std::string_view content = text.lines()[line].substr(0, longest_text);
        std::vector<Mention> mentions;
        // A message about running out of memory is full of sizes that are no readings.
        if (auto event = event_in(content)) {
            found.events[line] = std::move(*event);
        } else if (!pattern) {
            mentions = mentions_in(content, line);
        } else if (auto mention = mention_by(*pattern, input, content, line)) {
            mentions.push_back(std::move(*mention));
        }
        const bool ends_in_size = !mentions.empty() && mentions.back().size.rest.empty() &&
                                  trim(content).ends_with(mentions.back().size.digits);
        if (text.may_be_cut(line) && ends_in_size && !found.mentions.empty() &&
            (!found.mentions.back().size.rest.empty() ||
             found.mentions.back().size.digits.size() > mentions.back().size.digits.size() + 1)) {
            text.reject(line, "");
        } else {
            std::ranges::move(mentions, std::back_inserter(found.mentions));
        }
        if (found.mentions.size() + found.events.size() > most_readings) {
            input.fail(fmt::format("it has over {} readings: import a part of it", format_count(most_readings)));
        }
    }
    return found;
}

/// Jupyter tells of one restart in several lines.
void drop_repeated_restarts(std::vector<Mark>& marks) {
    std::ranges::stable_sort(marks, {}, &Mark::time);
    std::optional<Time> last;
    std::erase_if(marks, [&](const Mark& mark) {
        const bool repeats = mark.kind == MarkKind::Restart && last && mark.time - *last <= std::chrono::seconds(2);
        last = mark.kind == MarkKind::Restart ? mark.time : last;
        return repeats;
    });
}

/// By line. Empty if the log has no clock.
std::map<std::size_t, Time> times_of(Input& input, const Text& text, const Harvest& found,
                                     std::span<const Mentions> quantities, Clock& clock) {
    std::map<std::size_t, std::optional<Stamp>> wanted;
    for (const auto& [line, event] : found.events) {
        wanted[line];
    }
    for (const Mentions& mentions : quantities) {
        for (const Mention* mention : mentions) {
            wanted[mention->size.line] = mention->stamp;
        }
    }
    std::vector<std::size_t> lines;
    std::vector<std::optional<Stamp>> known;
    for (const auto& [line, stamp] : wanted) {
        lines.push_back(line);
        known.push_back(stamp);
    }
    const Moments moments = times_of_lines(input, text, lines, known);
    clock = moments.clock;
    std::map<std::size_t, Time> times;
    for (const Time time : moments.times) {
        times.emplace_hint(times.end(), lines[times.size()], time);
    }
    return times;
}

}  // namespace

std::optional<Source> from_log(Input& input, const Text& text) {
    const Harvest found = search(input, text);
    const std::array quantities{choose_quantity(input, found.mentions, Meaning::Host),
                                choose_quantity(input, found.mentions, Meaning::Gpu)};
    const bool has_readings = !quantities[0].empty() || !quantities[1].empty();
    if (!has_readings && (found.events.empty() || input.options.pattern)) {
        return std::nullopt;
    }
    Source source{.format = "a log",
                  .measure = quantities[0].empty() ? "" : "the log's " + in_quotes(quantities[0].front()->label)};
    std::map<std::size_t, Time> times = times_of(input, text, found, quantities, source.clock);
    for (const Mentions& mentions : quantities) {
        std::vector<NumberToken> sizes;
        std::ranges::transform(mentions, std::back_inserter(sizes), &Mention::size);
        const std::vector<std::int64_t> bytes =
            read_sizes(input, sizes, mentions.empty() ? std::nullopt : mentions.front()->unit, std::nullopt);
        for (std::size_t index = 0; index < mentions.size(); ++index) {
            const Mention& mention = *mentions[index];
            auto& curve = source.curves[{mention.gpu ? Metric::GpuProcessUsed : Metric::Rss, mention.who, mention.gpu}];
            // "RSS before: 100 MB, RSS after: 120 MB" ends on how things stand.
            if (index + 1 < mentions.size() && mentions[index + 1]->size.line == mention.size.line &&
                mentions[index + 1]->gpu == mention.gpu) {
                continue;
            }
            const Time time = times.try_emplace(mention.size.line, std::chrono::seconds(curve.size())).first->second;
            curve.push_back({time, bytes[index]});
            if (mention.gpu) {
                source.gpus[mention.gpu] = {mention.gpu};
            }
            if (mention.step) {
                source.steps.push_back({time, *mention.step});
            }
        }
    }
    for (auto [line, event] : found.events) {
        // Without a clock, it comes just after the reading before it.
        const auto after = times.upper_bound(line);
        event.time = after == times.begin() ? Time{} : std::prev(after)->second;
        event.time += source.clock != Clock::None
                          ? Time{}
                          : from_seconds(has_readings ? 0.5 : 3.0 * static_cast<double>(source.marks.size()));
        source.marks.push_back(std::move(event));
    }
    drop_repeated_restarts(source.marks);
    return source;
}

}  // namespace memtide::exchange
