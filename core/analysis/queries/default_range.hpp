#pragma once

#include "analysis/curves/steady_range.hpp"
#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The one range that a report and its findings are about, unless the user gives another.
TimeRange default_range(const Scope& scope);

Ending ending_of(const Scope& scope);

}  // namespace memtide::analysis
