#pragma once

#include "cli/lines.hpp"
#include "model/variable.hpp"

namespace memtide::cli {

/// A pid is shown if it is given.
void add_variable(Lines& lines, const Variable& variable, Pid pid = {});
/// Those that hold anything.
void add_roles(Lines& lines, const Roles& roles);

}  // namespace memtide::cli
