#pragma once

#include "record/census/garbage.hpp"
#include "record/census/look.hpp"

namespace memtide::record {

/// Follows one image's unreachable cycles, as a holder without a path.
class GarbageWatch {
public:
    void look_at(Look& look, const Interpreter& interpreter);
    void forget() {
        known_ = std::vector<Suspect>();
        known_bytes_ = {};
    }

private:
    HolderId id_;
    /// What the last look found, and the sampled blocks in it.
    std::vector<Suspect> known_;
    Bytes known_bytes_;
};

}  // namespace memtide::record
