#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

struct VariableRow {
    Variable variable;
    ImageId image;
    Pid pid;
};

/// The variables of the processes that were running at a moment.
struct VariableTable {
    /// When those of the process that holds most were read. Nothing if none were.
    std::optional<Time> time;
    /// Largest first.
    std::vector<VariableRow> rows;
    Roles roles;
};

/// Variables are read now and then, so each process gives the reading beside `time` at which it held most nearly as
/// much.
VariableTable variables_near(const Scope& scope, Time time);

}  // namespace memtide::analysis
