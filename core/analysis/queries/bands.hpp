#pragma once

#include "analysis/queries/timeline.hpp"

namespace memtide::analysis {

/// More bands than this, beside the one for the rest, could not be told apart.
constexpr std::size_t most_named_bands = 5;

/// They stack up to the footprint, or in a capture without one, to what is tracked.
std::vector<Band> memory_bands(const Scope& scope, const LaneRequest& request);

/// The sites that are worth a band: `first` if the table has it, those that clearly grew, and then the largest.
std::vector<Site> sites_to_stack(const SiteTable& table, const std::optional<Frame>& first);

}  // namespace memtide::analysis
