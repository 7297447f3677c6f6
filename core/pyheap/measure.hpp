#pragma once

#include "pyheap/references.hpp"

namespace memtide::pyheap {

/// Items of a container, elements of an array, a text or a buffer, the depth of a tensor's graph, or the links of a
/// chain. Nothing for anything else.
std::optional<std::uint64_t> measure(Objects& objects, Address object, const Type& type);

/// A variable can have a tensor with a graph at one time and one without at another, whose measures do not compare.
bool is_measured_by_depth(Objects& objects, Address object, const Type& type);

/// Objects of one class of which each has the next as an attribute, from the head and at most that many. Empty unless
/// there are several.
std::vector<Address> chain_from(Objects& objects, Address head, const Type& type, std::size_t most);

}  // namespace memtide::pyheap
