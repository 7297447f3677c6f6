#pragma once

#include <deque>

#include "record/loops/stack_sample.hpp"
#include "record/messages.hpp"

namespace memtide::record {

/// Counts the passes of one process's loops, from where they stood at each look.
class LoopLog {
public:
    LoopLog(ImageId image, MessageSink& sink) : image_(image), sink_(sink) {}

    /// `since` is the time of the look before.
    void add(std::span<const LoopReading> readings, Time since, Time now);
    void finish();

private:
    struct Followed {
        Loop loop;
        int looks = 0;
        Time running{};
        std::optional<pyheap::Position> position;
        bool is_of_iterator = false;
        /// Of the loops around it when it was last read. If that has changed, it has been begun anew.
        double outer_passes = 0;
        double passes = 0;

        /// How often it was further on within the same run, and how often in another run.
        std::int64_t rises = 0;
        std::int64_t restarts = 0;
        /// Within runs, for its usual pace.
        double passes_seen = 0;
        Time time_seen{};

        /// Counts wait here until the loop is known to be counted right, and later so that they are spaced out.
        std::vector<LoopCount> waiting;
        Time next_post{};
        bool has_changed = false;

        void advance(const LoopReading& reading, double outer, TimeRange interval);
    };

    Followed* find_or_add(const LoopPlace& place, int parent, Time now);
    void post(Followed& followed, Time now);

    ImageId image_;
    MessageSink& sink_;
    std::deque<Followed> loops_;
};

}  // namespace memtide::record
