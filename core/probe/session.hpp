#pragma once

#include "wire/invitation.hpp"

// There is no counterpart at exit: the hooks work until the last instruction, and the recorder drains the ring.

namespace memtide::probe {

/// Finds the real functions and the interpreter. Call while no module can be loaded or unloaded.
void prepare_hooks();

/// Call after each connection, other than a forked child's.
void begin_session();

/// Each kind of probe defines it: preloaded.cpp and injected.cpp.
wire::Invitation::Answer install_hooks();

}  // namespace memtide::probe
