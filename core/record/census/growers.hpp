#pragma once

#include "record/census/look.hpp"
#include "record/census/risers.hpp"

namespace memtide::record {

/// The few containers of one process that are followed closely. A length is reported if two passes over
/// fresh pages agree on it. Each is weighed whenever it has grown by a third.
class Growers {
public:
    explicit Growers(const std::map<Reach, Watchlist>& watchlists) : watchlists_(watchlists) {}

    /// Call after each walk.
    void find_again(Look& look);
    void admit(Look& look, const RiserGroup& group);
    /// True if one of them is due to be weighed, for which the look had no blocks.
    bool follow(Look& look);
    void clear() { growers_.clear(); }

private:
    struct Grower {
        HolderId id;
        /// The hash of its path, or its family if it stands for all of that.
        std::uint64_t key = 0;
        std::uint64_t pattern = 0;
        Glance glance;
        Path path;
        /// In the latest map of that reach, in its order. There may be none left. Those of a family that the latest
        /// walk has missed stay, without nodes.
        Reach reach = Reach::UsersCode;
        std::vector<ObjectMap::Candidate> members;
        Address address = 0;
        bool is_users = false;
        bool is_depth = false;
        HolderLength first;
        std::int64_t length = 0;
        std::int64_t weighed_at = 0;
        Time changed{};

        double bytes() const { return glance.item_bytes * static_cast<double>(length); }
        std::vector<ObjectMap::Index> nodes() const;
    };

    const ObjectMap& map_of(Reach reach) const { return watchlists_.at(reach).map(); }
    std::vector<ObjectMap::Candidate> members_of(Objects& objects, const Grower& grower) const;
    void add(Grower grower);
    bool is_covered(const Grower& newcomer) const;
    bool make_room(double bytes);
    struct Reading {
        Destination destination;
        std::int64_t length = 0;
    };
    static std::optional<Reading> read(Look& look, const Grower& grower);
    /// One for each grower, all from fresh pages.
    std::vector<std::optional<Reading>> read_all(Look& look) const;
    void weigh(Look& look, Grower& grower);

    const std::map<Reach, Watchlist>& watchlists_;
    std::vector<Grower> growers_;
    /// By key, so that one which grows again goes on where it was.
    std::map<std::uint64_t, HolderId> ids_;
};

}  // namespace memtide::record
