#pragma once

#include "model/variable.hpp"
#include "wording/lines.hpp"

namespace memtide::cli {

/// A pid is shown if it is given.
void add_variable(wording::Lines& lines, const Variable& variable, Pid pid = {});
/// Those that hold anything.
void add_roles(wording::Lines& lines, const Roles& roles);

}  // namespace memtide::cli
