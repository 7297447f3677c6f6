#pragma once

namespace memtide::system {

/// Gives a forked helper its own name and command line, so that `pkill -f` aimed at memtide or at the job misses it.
void set_process_title(const char* title);

}  // namespace memtide::system
