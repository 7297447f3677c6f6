#pragma once

#include "record/census/census_pass.hpp"
#include "record/census/grown_families.hpp"
#include "record/census/keeping_lines.hpp"

namespace memtide::record {

/// The few containers of one process that are followed closely. A length is reported if two passes over
/// fresh pages agree on it. Each is weighed whenever it has grown by a third.
class TrackedHolders {
public:
    TrackedHolders(const std::map<pyheap::RootSet, Watchlist>& watchlists, KeepingLines& keeping_lines)
        : watchlists_(watchlists), keeping_lines_(keeping_lines) {}

    /// Call after each walk.
    void find_again(CensusPass& pass);
    void admit(CensusPass& pass, const GrownFamily& group);
    /// True if one of them is due to be weighed, for which the pass had no blocks.
    bool follow(CensusPass& pass);
    void clear() { tracked_.clear(); }

private:
    struct Tracked {
        HolderId id;
        /// The hash of its path, or its family if it stands for all of that.
        std::uint64_t key = 0;
        std::uint64_t pattern = 0;
        ItemEstimate estimate;
        pyheap::Path path;
        /// In the latest map of that reach, in its order. There may be none left. Those of a family that the latest
        /// walk has missed stay, without nodes.
        pyheap::RootSet root_set = pyheap::RootSet::UsersCode;
        std::vector<pyheap::ObjectMap::Candidate> members;
        pyheap::Address address = 0;
        bool is_users = false;
        bool is_depth = false;
        HolderLength first;
        std::int64_t length = 0;
        std::int64_t weighed_at = 0;
        Time changed{};

        double bytes() const { return estimate.item_bytes * static_cast<double>(length); }
        std::vector<pyheap::ObjectMap::Index> nodes() const;
    };

    const pyheap::ObjectMap& map_of(pyheap::RootSet root_set) const { return watchlists_.at(root_set).map(); }
    std::vector<pyheap::ObjectMap::Candidate> members_of(pyheap::Objects& objects, const Tracked& tracked) const;
    void add(Tracked tracked);
    bool is_covered(const Tracked& newcomer) const;
    bool make_room(double bytes);
    struct Reading {
        pyheap::Destination destination;
        std::int64_t length = 0;
    };
    static std::optional<Reading> read(CensusPass& pass, const Tracked& tracked);
    /// One for each holder, all from fresh pages.
    std::vector<std::optional<Reading>> read_all(CensusPass& pass) const;
    void weigh(CensusPass& pass, Tracked& tracked);

    const std::map<pyheap::RootSet, Watchlist>& watchlists_;
    KeepingLines& keeping_lines_;
    std::vector<Tracked> tracked_;
    /// By key, so that one which grows again goes on where it was.
    std::map<std::uint64_t, HolderId> ids_;
    /// By key, from the last weighing.
    std::map<std::uint64_t, Bytes> item_sizes_;
};

}  // namespace memtide::record
