#pragma once

#include "wire/ring.hpp"

namespace memtide::probe {

struct CapturedStack {
    std::uint64_t key = 0;
    /// The recorder has the stack, and every module and function in it.
    bool sent = false;
    /// A replacement allocator called one of its own entry points; the outer call has been counted.
    bool inside_allocator = false;
};

/// Takes the calling thread's merged Python and native stack, and sends what the recorder does not know yet.
CapturedStack capture_stack(wire::Ring& ring, wire::Source source);

/// Looks at the modules that are loaded. Call while none can come or go.
void survey_modules(bool at_start);

/// Frees the scratch space of the threads that a forked child does not have.
void reset_stack_capture_after_fork();

}  // namespace memtide::probe
