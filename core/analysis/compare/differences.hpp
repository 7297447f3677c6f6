#pragma once

#include "analysis/compare/comparison.hpp"

namespace memtide::analysis {

/// In how the runs were made and ended, and then in their packages and libraries.
std::vector<Difference> differences_between(const Scope& before, const Scope& after);

}  // namespace memtide::analysis
