#pragma once

#include "wire/records.hpp"

// Every event of a GPU is sent. Stacks keep to a budget of time: beyond it, one that has been seen is only recognised.

namespace memtide::probe {

void set_gpu_platform(wire::GpuPlatform platform);

/// Adds the time and the stacks. It runs under the allocator's lock and without the GIL, and calls into neither.
void report_gpu_event(wire::GpuEvent event);

/// The calling thread is about to wait for a backward pass, which other threads carry out.
void note_backward_call();

/// The job has told PyTorch to ask the driver for each block.
bool is_caching_off();

}  // namespace memtide::probe
