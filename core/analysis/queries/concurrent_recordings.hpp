#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The recordings of a merged job that started and ended together, those with most recorded time first. Where one ends,
/// the sum falls, which would hide the growth of all. Empty if there is only one such group, or if `scope` is a
/// selection.
std::vector<Scope> concurrent_recordings(const Scope& scope);

}  // namespace memtide::analysis
