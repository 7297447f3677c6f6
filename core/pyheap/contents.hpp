#pragma once

#include "pyheap/references.hpp"

// None marks a place that is not yet filled, or a result that is missing, and is no item. Measuring and weighing have
// to agree on that, since a holder's size is its length times the weight of an item.

namespace memtide::pyheap {

/// As items_of(), without None and its keys unless the container is short. Of a dict that has no other value, the keys
/// are the items.
References contents_of(Objects& objects, Address container, const Type& type, std::size_t most);
/// How many those are; of a long container, an estimate.
std::uint64_t filled_length(Objects& objects, Address container, const Type& type);
/// A dict that is used as an ordered set, or that has been made at its full length and is yet to be filled.
bool seems_to_have_only_keys(Objects& objects, Address container, const Type& type);

}  // namespace memtide::pyheap
