#pragma once

#include "model/variable.hpp"
#include "record/running_processes.hpp"

namespace memtide::record {

struct RunningVariables {
    RunningProcess process;
    /// Its level is the process's share of the job's footprint.
    VariableSnapshot snapshot;
    /// If it has tensors there. Its level is not known.
    std::optional<VariableSnapshot> on_gpus;
};

/// The variables of a running process and of its largest descendants that run Python, which it only reads. Throws Error
/// if there is no such process, if it may not be read, or if none of them runs a CPython that is known.
std::vector<RunningVariables> running_variables(Pid root, std::string_view own_packages);

}  // namespace memtide::record
