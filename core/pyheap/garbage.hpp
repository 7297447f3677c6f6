#pragma once

#include <span>

#include "pyheap/references.hpp"

namespace memtide::pyheap {

/// An object that may be garbage.
struct GarbageCandidate {
    Address address = 0;
    /// How many like it it stands for.
    float weight = 1;
};

/// Does what the collector would, for the seeds and what they lead to, up to `most_objects` in all. Gives those that
/// only garbage refers to. A reference that is not understood counts as one from outside, so too little is found, not
/// too much.
std::vector<GarbageCandidate> garbage_among(Objects& objects, std::span<const GarbageCandidate> seeds,
                                            std::size_t most_objects);

}  // namespace memtide::pyheap
