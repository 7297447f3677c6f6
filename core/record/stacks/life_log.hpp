#pragma once

#include <utility>

#include "record/messages.hpp"
#include "record/stacks/live_set.hpp"

namespace memtide::record {

/// Collects the births and deaths of the blocks that live long enough to matter.
class LifeLog {
public:
    /// Does nothing for a block that is too young, or that has not changed since it was last noted.
    void note_alive(ImageId image, Block& block, Time now);
    void note_death(ImageId image, const Block& block, Time now);
    BlockLives take() { return std::exchange(lives_, {}); }

private:
    void add(ImageId image, const Block& block, std::optional<Time> died);

    BlockLives lives_;
};

}  // namespace memtide::record
