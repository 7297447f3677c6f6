#pragma once

#include "analysis/findings/finding.hpp"
#include "analysis/suppressions.hpp"

namespace memtide::analysis {

constexpr Time shortest_judged_range = std::chrono::seconds(3);

/// Why memory grows over the given range, or else the working range, if it does. Kills, spikes and survivors are sought
/// in the whole capture.
Diagnosis diagnose(const Scope& scope, std::optional<TimeRange> given, const Suppressions& hidden = {});

}  // namespace memtide::analysis
