#pragma once

#include "record/stacks/live_set.hpp"

namespace memtide::record {

/// The blocks that were allocated since some moment, such as the start of a test.
struct Span {
    Time start = Time::max();
    Amount live;
    Amount peak;

    /// For a block that comes, or with a negative amount for one that goes.
    void add(const Block& block) {
        // Libraries map far more than they touch, so a mapping counts only once it has been measured.
        if (block.born >= start && !(block.unmeasured && LiveSet::is_mapping(block.domain))) {
            live += block.amount;
            peak = live.bytes > peak.bytes ? live : peak;
        }
    }
};

}  // namespace memtide::record
