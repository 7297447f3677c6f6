#include "record/spare_cores.hpp"

#include "system/proc/kernel_text.hpp"

namespace memtide::record {

SpareCores::SpareCores() {
    // This fails on a machine with over 1,024 cores. The sets then stay empty, and nothing is ever moved.
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    in_use_ = allowed_;
}

void SpareCores::keep_off(std::span<const int> busy) {
    cpu_set_t spare = allowed_;
    for (const int core : busy) {
        CPU_CLR(core, &spare);
    }
    if (CPU_COUNT(&spare) == 0) {
        spare = allowed_;
    }
    if (CPU_EQUAL(&spare, &in_use_)) {
        return;
    }
    in_use_ = spare;
    // A thread that starts later has the set of the one that starts it.
    for (const int thread : system::numbered_entries("/proc/self/task").value_or(std::vector<int>{})) {
        sched_setaffinity(thread, sizeof spare, &spare);
    }
}

}  // namespace memtide::record
