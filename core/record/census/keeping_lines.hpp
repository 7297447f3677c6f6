#pragma once

#include "record/census/census_pass.hpp"
#include "record/census/store_search.hpp"
#include "record/census/users_source.hpp"

namespace memtide::record {

/// Finds the line that adds to each holder, in two ways. The probe watches the holder's table, which is given up
/// inside the call that makes it grow; and the user's source is searched for a store to the holder's name.
class KeepingLines {
public:
    explicit KeepingLines(UsersSource& source) : source_(source) {}

    /// Call whenever a holder has been weighed.
    void seek(CensusPass& pass, const Holder& holder, const pyheap::Destination& destination, Bytes size);
    /// For the holders that are new since the last call.
    void search_source(const std::set<std::string>& files, std::vector<Message>& found);

    void add_releases(std::span<const WatchedRelease> releases);
    bool has_releases() const { return !releases_.empty(); }
    /// Reports the releases that came from growth, and follows the tables that have moved.
    void check_watches(CensusPass& pass);
    /// What the probe is to watch.
    const Watches& watches() const { return requests_; }

private:
    struct Sighting {
        std::uint64_t request = 0;
        /// The last time that the container still had the table, and its length then.
        Time time{};
        std::uint64_t length = 0;
    };
    struct Watch {
        HolderId holder;
        pyheap::Address container = 0;
        Bytes size;
        Sighting current;
        /// Its release can be reported after the table has been seen to move.
        Sighting previous;
    };
    struct Search {
        HolderId holder;
        /// In order of preference.
        std::vector<StoreTarget> targets;
        /// Of a local variable.
        std::string file;
    };

    void renew(CensusPass& pass, std::size_t slot, bool was_released);
    std::optional<Frame> find_store(const StoreTarget& target, std::span<const std::string> files);

    UsersSource& source_;
    std::array<Watch, wire::Ring::most_watches> watches_;
    Watches requests_{};
    std::uint8_t serial_ = 0;
    std::vector<WatchedRelease> releases_;
    std::vector<Search> searches_;
    std::set<HolderId> searched_;
    std::set<HolderId> observed_;
};

}  // namespace memtide::record
