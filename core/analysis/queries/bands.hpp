#pragma once

#include "analysis/queries/timeline.hpp"

namespace memtide::analysis {

/// More processes or sites than this could not be told apart by colour.
constexpr std::size_t most_named_bands = 7;

/// Categories and processes stack up to the footprint, and sites to what is tracked.
std::vector<Band> memory_bands(const Scope& scope, const LaneRequest& request);

}  // namespace memtide::analysis
