#pragma once

#include "analysis/attribution/holder_choice.hpp"

// Holders that are not found by their growth.

namespace memtide::analysis {

/// The variable of which forked workers have copied most.
std::optional<BlamedHolder> holder_of_copies(const DetectorContext& context, const Finding& finding);

/// The native global from which most of the growing blocks can be reached.
std::optional<BlamedHolder> native_holder_of(const DetectorContext& context, const HeldGrowth& growth, double bytes);
/// How many of the growing blocks were searched for and are lost, if they are much of the growth.
std::optional<std::int64_t> lost_samples_of(const DetectorContext& context, const HeldGrowth& growth, double bytes);

}  // namespace memtide::analysis
