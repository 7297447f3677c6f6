#pragma once

#include "pyheap/object_map.hpp"
#include "pyheap/sampled_block.hpp"
#include "record/census/census_schedule.hpp"
#include "record/clock.hpp"
#include "record/ledger/probe_view.hpp"
#include "record/messages.hpp"

namespace memtide::record {

struct CensusRequest : CensusOrder {
    /// On a busy machine a pass can end seconds after its `time`.
    Clock clock;
    Time time{};
    Bytes own_memory;
    Bytes on_gpus;
    /// In order of address. Empty unless the order is with blocks.
    std::vector<pyheap::SampledBlock> blocks;
    std::vector<WatchedRelease> releases;

    pyheap::RootSet root_set() const {
        return kind == CensusKind::AllContainers ? pyheap::RootSet::Everything : pyheap::RootSet::UsersCode;
    }
};

/// What lasts for one pass over one process.
struct CensusPass {
    ImageId image;
    const CensusRequest& request;
    /// Shared by all processes.
    HolderId& last_id;
    std::vector<Message>& found;
    pyheap::Objects& objects;
    const pyheap::Roots& roots;
};

}  // namespace memtide::record
