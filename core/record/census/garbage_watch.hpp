#pragma once

#include "pyheap/garbage.hpp"
#include "record/census/census_pass.hpp"

namespace memtide::record {

/// Follows one image's unreachable cycles, as a holder without a path.
class GarbageWatch {
public:
    void update(CensusPass& pass, const pyheap::Interpreter& interpreter);
    void forget() {
        known_ = std::vector<pyheap::GarbageCandidate>();
        known_bytes_ = {};
    }

private:
    HolderId id_;
    /// What the last pass found, and the sampled blocks in it.
    std::vector<pyheap::GarbageCandidate> known_;
    Bytes known_bytes_;
};

}  // namespace memtide::record
