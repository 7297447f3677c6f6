#pragma once

#include "model/units.hpp"
#include "record/census/object_map.hpp"

namespace memtide::record {

/// The things that a walk has found which could grow, and how their lengths have changed since.
class Watchlist {
public:
    struct Riser {
        ObjectMap::Candidate candidate;
        Time since{};
        std::uint64_t length_then = 0;
        std::uint64_t length_now = 0;
    };

    /// What is found again by the same path keeps its history.
    void renew(ObjectMap map, Time now);
    /// Far cheaper than a walk, but blind to what is new, and to what grows by being replaced.
    void read_lengths(Objects& objects);
    /// The nearest first. Each has to grow again to be taken again.
    std::vector<Riser> take_risers(Time now, bool also_large_ones);

    const ObjectMap& map() const { return map_; }
    Time walked() const { return walked_; }

private:
    struct History {
        std::uint64_t first = 0;
        std::uint64_t highest = 0;
        Time since{};
        int rises = 0;

        void add(std::uint64_t length);
    };

    ObjectMap map_;
    Time walked_{};
    /// One for each of the map's candidates.
    std::vector<History> histories_;
};

}  // namespace memtide::record
