#pragma once

#include <sched.h>

#include <span>

namespace memtide::record {

/// Keeps this process's threads off the cores on which the job is running. Without that, a census and a survey at the
/// same time take both cores of a small machine, and the job has to wait for one.
class SpareCores {
public:
    SpareCores();

    /// Takes the place of the last call. If the job is running on every core, all of them are used.
    void keep_off(std::span<const int> busy);

private:
    cpu_set_t allowed_{};
    cpu_set_t in_use_{};
};

}  // namespace memtide::record
