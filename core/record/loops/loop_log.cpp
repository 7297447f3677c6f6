#include "record/loops/loop_log.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace memtide::record {
namespace {

constexpr std::size_t most_loops = 500;
constexpr std::size_t most_waiting = 64;
constexpr int fewest_looks = 3;

/// Keeps a day of one loop to about 15,000 rows.
Time spacing_of_counts(Time time) {
    return time / 2000;
}

/// The passes between a look and the end of a run, or between its start and a look. A number far beyond the pace is
/// from a loop that was left early, or that does not number its passes from the start.
double unseen_passes(std::optional<std::int64_t> claimed, double usual_per_look) {
    const bool is_plausible = claimed >= 0 && static_cast<double>(*claimed) <= 3 * usual_per_look + 2;
    return is_plausible ? static_cast<double>(*claimed) : usual_per_look / 2;
}

}  // namespace

void LoopLog::Followed::advance(const LoopReading& reading, double outer, TimeRange interval) {
    const pyheap::Position& now = *reading.position;
    const double before = passes;
    if (!position) {
        passes = static_cast<double>(std::max<std::int64_t>(now.taken, 0));
    } else if (now.taken < position->taken || (is_of_iterator && outer != outer_passes)) {
        const double usual =
            time_seen > Time{} ? passes_seen / to_seconds(time_seen) * to_seconds(interval.length()) : 0;
        passes += unseen_passes(position->left, usual) + unseen_passes(now.taken, usual);
        ++restarts;
    } else if (reading.is_of_iterator == is_of_iterator) {
        passes += static_cast<double>(now.taken - position->taken);
        rises += passes > before ? 1 : 0;
        passes_seen += passes - before;
        time_seen += interval.length();
    }
    position = now;
    is_of_iterator = reading.is_of_iterator;
    outer_passes = outer;
    // A loop whose runs are over between two looks seems to go back as often as on.
    loop.is_counted = rises > 2 * restarts;
    if (std::llround(passes) > std::llround(before)) {
        const Time time =
            passes - before < 1.5 ? Time{std::midpoint(interval.from.count(), interval.to.count())} : interval.to;
        if (waiting.size() == most_waiting ||
            (waiting.size() > 1 && time - waiting.end()[-2].time < spacing_of_counts(time))) {
            waiting.pop_back();
        }
        waiting.push_back({loop.image, loop.number, time, std::llround(passes), now.taken - 1});
    }
}

LoopLog::Followed* LoopLog::find_or_add(const LoopPlace& place, int parent, Time now) {
    const auto found = std::ranges::find_if(loops_, [&](const Followed& each) {
        return each.loop.parent == parent && each.loop.first_line == place.first_line && place == each.loop;
    });
    if (found != loops_.end() || loops_.size() == most_loops) {
        return found != loops_.end() ? &*found : nullptr;
    }
    return &loops_.emplace_back(
        Followed{.loop = {place, image_, static_cast<int>(loops_.size()) + 1, parent, false, now, now}});
}

void LoopLog::post(Followed& followed, Time now) {
    if (!followed.has_changed || followed.looks < fewest_looks) {
        return;
    }
    followed.has_changed = false;
    followed.next_post = now + std::max<Time>(std::chrono::seconds(1), 4 * spacing_of_counts(now));
    followed.loop.running_ms = std::chrono::duration_cast<std::chrono::milliseconds>(followed.running).count();
    sink_.post(followed.loop);
    if (followed.loop.is_counted) {
        for (const LoopCount& count : std::exchange(followed.waiting, {})) {
            sink_.post(count);
        }
    }
}

void LoopLog::add(std::span<const LoopReading> readings, Time since, Time now) {
    int parent = 0;
    double outer_passes = 0;
    for (const LoopReading& reading : readings) {
        Followed* followed = find_or_add(reading.place, parent, since + (now - since) / 2);
        if (followed == nullptr) {
            break;
        }
        ++followed->looks;
        followed->running += now - since;
        followed->loop.ended = now;
        followed->has_changed = true;
        // Where an iterator could be read before, a variable is only what a torn read falls back on.
        if (reading.position && (reading.is_of_iterator || !followed->is_of_iterator)) {
            followed->advance(reading, outer_passes, {since, now});
        }
        parent = followed->loop.number;
        outer_passes += followed->passes;
    }
    for (Followed& followed : loops_) {
        if (now >= followed.next_post) {
            post(followed, now);
        }
    }
}

void LoopLog::finish() {
    for (Followed& followed : loops_) {
        post(followed, Time{});
    }
}

}  // namespace memtide::record
