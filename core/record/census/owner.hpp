#pragma once

#include "model/holder.hpp"
#include "record/census/path.hpp"

namespace memtide::record {

/// Fills in the class that owns a holder, its way to release what it holds, and the holder's capacity.
void describe_owner(Objects& objects, const Destination& destination, Holder& holder);

}  // namespace memtide::record
