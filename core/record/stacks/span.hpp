#pragma once

#include "record/stacks/live_set.hpp"

namespace memtide::record {

/// The blocks that were allocated since some moment, such as the start of a test, other than by imports.
struct Span {
    /// Its blocks carry this number. 0 is no span's.
    std::uint32_t number = 0;
    bool is_paused = false;
    Amount live;
    Amount peak;

    /// For a block that comes, or with a negative amount for one that goes.
    void add(const Block& block) {
        // Libraries map far more than they touch, so a mapping counts only once it has been measured.
        if (number != 0 && block.span == number && !(block.unmeasured && LiveSet::is_mapping(block.domain))) {
            live += block.amount;
            peak = live.bytes > peak.bytes ? live : peak;
        }
    }
};

}  // namespace memtide::record
