#pragma once

#include <set>

#include "record/census/object_map.hpp"
#include "record/ledger/probe_view.hpp"
#include "record/messages.hpp"

namespace memtide::record {

/// All that is known of one image's Python heap, from one look to the next.
///
/// A walk finds the candidates and their lengths. Later looks only read those lengths again. One that has grown is
/// reported once its path has been followed a second time, and is weighed whenever it has grown by a third.
class ProcessCensus {
public:
    struct Request {
        Time time{};
        /// Without either, only the count of full collections is read.
        bool walk = false;
        bool watch = false;
        /// The user has asked, so what is merely large is reported too.
        bool asked = false;
        /// In order of address. Only for a walk, or when they were wanted.
        std::optional<std::vector<LiveBlock>> blocks;
    };
    enum class Answer { Done, WantsBlocks, TooEarly, NoPython, Denied };

    ProcessCensus(ImageId image, Pid pid);

    /// `last_id` is shared by all processes.
    Answer look(const Request& request, HolderId& last_id, std::vector<Message>& found);
    /// Frees what only a process that is growing needs.
    void rest();

private:
    struct Watched {
        std::uint64_t first = 0;
        std::uint64_t highest = 0;
        Time since{};
        int rises = 0;
    };
    struct Grower {
        HolderId id;
        Path path;
        std::uint64_t pattern = 0;
        ObjectMap::Index node = ObjectMap::none;
        double weight = 1;
        Address address = 0;
        HolderLength first;
        std::int64_t length = 0;
        std::int64_t weighed_at = 0;
        Time changed{};
    };
    struct Look;

    void note_collections(Time time, std::vector<Message>& found);
    void walk(Look& look);
    void watch_candidates(Look& look);
    void admit_growers(Look& look);
    void admit(std::span<const ObjectMap::Candidate* const> alike, Time time);
    /// True if one of them is due to be weighed.
    bool follow_growers(Look& look);
    void weigh(Look& look, Grower& grower, const Destination& destination);
    void weigh_garbage(Look& look);

    ImageId image_;
    Pid pid_;
    system::RemoteMemory memory_;
    std::optional<Runtime> runtime_;
    std::optional<Interpreter> interpreter_;
    OriginClassifier origins_;
    std::optional<ObjectMap> map_;
    /// By the hash of a candidate's path.
    boost::unordered_flat_map<std::uint64_t, Watched> watched_;
    std::vector<Grower> growers_;
    /// By pattern, so that one which grows again goes on where it was.
    std::map<std::uint64_t, HolderId> ids_;
    HolderId garbage_id_;
    std::optional<std::int64_t> collections_;
    std::set<Address> cells_;
    unsigned watches_ = 0;
};

}  // namespace memtide::record
