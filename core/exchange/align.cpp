#include "exchange/align.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "exchange/limits.hpp"
#include "model/error.hpp"

namespace memtide::exchange {
namespace {

using namespace std::chrono_literals;

std::string name_of(const Source& source) {
    return source.states.size() > 1 && !source.has_host_memory() ? "the snapshots" : source.file.filename().string();
}

void refuse_mixtures(std::span<const Source> sources) {
    const auto has_gpu = [](const Source& source) { return !source.gpus.empty(); };
    const auto has_gpu_sites = [&](const Source& source) { return has_gpu(source) && !source.states.empty(); };
    for (const Source& one : sources) {
        for (const Source& other : sources) {
            const bool both_host =
                one.has_host_memory() && other.has_host_memory() && (one.format != other.format || !one.states.empty());
            if (&one != &other && (both_host || (!one.states.empty() && !other.states.empty()) ||
                                   (has_gpu_sites(one) && other.has_host_memory()))) {
                throw Error(fmt::format(
                    "{} ({}) and {} ({}) cannot be shown as one run: import each by itself, and use 'memtide compare'",
                    one.file.string(), one.format, other.file.string(), other.format));
            }
        }
    }
}

bool share_a_clock(const Source& one, const Source& other) {
    return std::min(one.clock, other.clock) >= Clock::Local ||
           (one.clock == Clock::Relative && other.clock == Clock::Relative && one.format == other.format);
}

/// Files of the same time are of different nodes, whose GPUs all count from 0.
void number_gpus_apart(std::vector<Source>& sources) {
    std::set<GpuId> taken;
    for (Source& source : sources) {
        if (source.gpus.empty() || !source.curves.contains({Metric::GpuUsed, {}, source.gpus.begin()->first})) {
            continue;
        }
        const bool collides =
            std::ranges::any_of(source.gpus, [&](const auto& gpu) { return taken.contains(gpu.first); });
        const std::int32_t offset = collides ? taken.rbegin()->value + 1 - source.gpus.begin()->first.value : 0;
        for (auto [id, gpu] : std::exchange(source.gpus, {})) {
            gpu.id.value += offset;
            gpu.name += offset > 0 ? (gpu.name.empty() ? "in " : " in ") + source.file.filename().string() : "";
            source.gpus[gpu.id] = gpu;
            taken.insert(gpu.id);
        }
        for (auto& [key, readings] : std::exchange(source.curves, {})) {
            source.curves[{key.metric, key.who, GpuId{key.gpu ? key.gpu.value + offset : 0}}] = std::move(readings);
        }
    }
}

/// Files that follow each other.
struct Chain {
    Source whole;
    /// Those of its last file.
    std::string name;
    TimeRange span;

    bool may_precede(const Source& next, TimeRange later) const {
        // A log can be rotated within a second. Clocks that start with each file never follow each other so.
        const Time slack = std::min<Time>(2s, later.length() / 10);
        return whole.format == next.format && share_a_clock(whole, next) && later.from >= span.to - slack &&
               later.from > span.from;
    }

    /// By their names, and then by how near to its end the next begins.
    auto likeness_to(const Source& next) const {
        const std::string other = next.file.string();
        const auto shared = std::ranges::mismatch(name, other).in1 - name.begin();
        return std::pair(shared, whole.curves.empty() || next.curves.empty()
                                     ? 0
                                     : -std::abs(whole.curves.begin()->second.back().value -
                                                 next.curves.begin()->second.front().value));
    }
};

/// As after a log has been rotated, or a job run again. Where files run side by side, one that starts after a pause is
/// of a new process.
void join_successive(std::vector<Source>& sources) {
    std::ranges::stable_sort(sources, {},
                             [](const Source& source) { return std::pair(source.format, source.span()->from); });
    std::vector<Chain> chains;
    for (Source& source : sources) {
        const TimeRange span = *source.span();
        const bool side_by_side =
            std::ranges::count_if(chains, [&](const Chain& chain) { return chain.whole.format == source.format; }) > 1;
        const auto readings = source.curves.empty() ? 1 : std::ssize(source.curves.begin()->second);
        const Time pause = side_by_side ? 2s + 3 * span.length() / readings : longest_span;
        Chain* best = nullptr;
        for (Chain& chain : chains) {
            if (chain.may_precede(source, span) && span.from - chain.span.to <= pause &&
                (best == nullptr || chain.likeness_to(source) > best->likeness_to(source))) {
                best = &chain;
            }
        }
        std::string name = source.file.string();
        if (best == nullptr) {
            chains.push_back({std::move(source), std::move(name), span});
            continue;
        }
        if (source.sees_exit) {
            source.marks.insert(source.marks.begin(), {span.from, MarkKind::Restart, "a new run"});
        }
        best->whole.append(std::move(source));
        best->whole.sort_curves();
        best->name = std::move(name);
        best->span = span;
    }
    sources.clear();
    for (Chain& chain : chains) {
        sources.push_back(std::move(chain.whole));
    }
}

/// A job often logs its memory and takes a snapshot in the same turn of a loop.
void fit_untimed(Source& source, const Source& guide, std::vector<std::string>& notices) {
    const TimeRange own = *source.span();
    const TimeRange room = *guide.span();
    const auto turns = static_cast<std::size_t>(own.length() / 1s) + 1;
    if (!guide.curves.empty() && guide.curves.begin()->second.size() == turns) {
        const std::vector<Reading>& readings = guide.curves.begin()->second;
        source.retime([&](Time time) {
            return readings[static_cast<std::size_t>((time - own.from) / 1s)].time + (time - own.from) % 1s / 1000;
        });
        notices.push_back(fmt::format("There are no times in {}, and as many readings as in {}, so they were paired.",
                                      name_of(source), name_of(guide)));
        return;
    }
    source.retime([&](Time time) {
        return own.length() == Time{}
                   ? room.to
                   : room.from + from_seconds(to_seconds(room.length()) * to_seconds(time - own.from) /
                                              to_seconds(own.length()));
    });
    notices.push_back(fmt::format(
        "There are no times in {}, so {} {}. Give the time between readings with --interval.", name_of(source),
        turns == 1 ? "it was put at the end of" : "the readings were spread evenly over", name_of(guide)));
}

/// `room` is what the guide covers together with other files of its kind.
void fit(Source& source, const Source& guide, TimeRange room, std::vector<std::string>& notices) {
    if (source.clock == Clock::None) {
        return fit_untimed(source, guide, notices);
    }
    // An event may come long after the last reading.
    const Time margin = source.curves.empty() && source.states.empty() ? Time(24h) : Time(1min);
    const bool dated = share_a_clock(source, guide);
    if (dated && source.span()->touches({room.from - margin, room.to + margin})) {
        if (source.clock != guide.clock) {
            notices.push_back(fmt::format(
                "The times in {} have no zone, and were taken to be in this machine's. If they are not, set TZ.",
                name_of(source.clock == Clock::Local ? source : guide)));
        }
        return;
    }
    source.shift(guide.span()->from - source.span()->from);
    notices.push_back(fmt::format("The times in {} and in {} {}, so both were taken to start together.",
                                  name_of(source), name_of(guide),
                                  dated ? "do not overlap, perhaps for their time zones" : "are on different clocks"));
}

}  // namespace

Clock align(std::vector<Source>& sources, std::vector<std::string>& notices) {
    refuse_mixtures(sources);
    join_successive(sources);
    number_gpus_apart(sources);
    const Source& guide = *std::ranges::max_element(sources, {}, [](const Source& source) {
        return std::tuple(std::min(source.clock, Clock::Local), source.has_host_memory(), source.reading_count());
    });
    TimeRange room = *guide.span();
    for (const Source& source : sources) {
        if (source.format == guide.format && source.clock == guide.clock && source.clock >= Clock::Local) {
            room = {std::min(room.from, source.span()->from), std::max(room.to, source.span()->to)};
        }
    }
    for (Source& source : sources) {
        if (&source != &guide) {
            fit(source, guide, room, notices);
        }
    }
    if (std::ranges::count_if(sources, &Source::has_host_memory) > 1) {
        notices.emplace_back(
            "The files cover the same time, so they were taken for different processes, and added up.");
    }
    return guide.clock;
}

}  // namespace memtide::exchange
