#pragma once

#include "model/units.hpp"
#include "pyheap/object_map.hpp"

namespace memtide::record {

/// The things that a walk has found which could grow, and how their lengths have changed since.
class Watchlist {
public:
    struct GrownContainer {
        pyheap::ObjectMap::Candidate candidate;
        Time since{};
        std::uint64_t length_then = 0;
        std::uint64_t length_now = 0;
    };

    /// What is found again by the same path keeps its history. So does what a walk or two have missed of the user's:
    /// it may have been replaced as it was read, or its coroutine suspended.
    void renew(pyheap::ObjectMap map, Time now);
    /// Far cheaper than a walk, but blind to what is new, and to what grows by being replaced.
    void read_lengths(pyheap::Objects& objects);
    /// The nearest first. Each has to grow again to be taken again.
    std::vector<GrownContainer> take_grown(Time now, bool also_large_ones);

    const pyheap::ObjectMap& map() const { return map_; }
    Time walked() const { return walked_; }

private:
    struct History {
        static constexpr int most_misses = 2;

        std::uint64_t first = 0;
        std::uint64_t highest = 0;
        Time since{};
        /// It began with a dict's keys. Once values are filled in, it is those that count, from nothing.
        bool of_keys = false;
        int rises = 0;
        /// By walks in a row.
        int misses = 0;

        void add(std::uint64_t length);
    };

    pyheap::ObjectMap map_;
    Time walked_{};
    /// One for each of the map's candidates.
    std::vector<History> histories_;
    /// Of the user's that are not in the map, by path.
    boost::unordered_flat_map<std::uint64_t, History> missed_;
};

}  // namespace memtide::record
