#pragma once

#include "wire/ring.hpp"

// The recorder names the table of a growing container. The container gives that up as it grows, so the stack of the
// release is the line that adds to it. The probe only compares these addresses, and never reads from them.

namespace memtide::probe {

/// Call within a ProbeScope.
void take_up_watches(const wire::Ring& ring);

void report_if_watched(const void* block, bool is_resize);

}  // namespace memtide::probe
