#pragma once

#include "model/holder.hpp"
#include "pyheap/path.hpp"

namespace memtide::pyheap {

/// The name of the class that owns a holder, and those of its bases.
std::vector<std::string> classes_of_owner(Objects& objects, Address object);

/// With its path, the class that owns it, that class's way to release what it holds, and its capacity.
Holder describe_holder(Objects& objects, const Roots& roots, const Destination& destination);

}  // namespace memtide::pyheap
