#pragma once

#include "record/census/object_map.hpp"
#include "record/clock.hpp"
#include "record/ledger/probe_view.hpp"
#include "record/messages.hpp"

namespace memtide::record {

struct CensusRequest {
    /// On a busy machine a look can end seconds after its `time`.
    Clock clock;
    Time time{};
    Reach reach = Reach::UsersCode;
    /// Without either, only the count of full collections is read.
    bool walk = false;
    bool watch = false;
    /// The user has asked, so what is merely large is reported too.
    bool asked = false;
    /// In order of address. Only for a walk, or when they were wanted.
    std::optional<std::vector<LiveBlock>> blocks;
};

/// What lasts for one look into one process.
struct Look {
    ImageId image;
    const CensusRequest& request;
    /// Shared by all processes.
    HolderId& last_id;
    std::vector<Message>& found;
    Objects& objects;
    Roots roots;

    std::span<const LiveBlock> blocks() const {
        return request.blocks ? std::span(*request.blocks) : std::span<const LiveBlock>{};
    }
};

}  // namespace memtide::record
