#pragma once

#include "system/descriptor.hpp"

namespace memtide::record {

/// Gives a Unix socket a name of its own in the abstract namespace, so that nothing is left on disk. Throws Error.
std::string bind_to_new_name(const system::Descriptor& socket);

}  // namespace memtide::record
