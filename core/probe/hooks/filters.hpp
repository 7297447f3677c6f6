#pragma once

namespace memtide::probe {

/// Until this is called, the hooks of syscall and prctl go straight to the kernel.
void prepare_filter_hooks();

}  // namespace memtide::probe
