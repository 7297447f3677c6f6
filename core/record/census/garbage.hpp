#pragma once

#include "record/census/interpreter.hpp"

namespace memtide::record {

struct Garbage {
    bool collector_is_off = false;
    /// Only other garbage refers to these.
    std::vector<Address> objects;
};

/// Does what the collector would, for the objects at one end of each generation. A reference that is not understood
/// counts as one from outside, so too little is found, not too much.
Garbage find_garbage(Objects& objects, const Interpreter& interpreter);

}  // namespace memtide::record
