#pragma once

#include "system/descriptor.hpp"

namespace memtide::record {

/// Makes this process fit to be a recorder. Returns a descriptor that is readable once a signal has asked it to stop.
/// Call before there are threads.
system::Descriptor become_recorder();

}  // namespace memtide::record
