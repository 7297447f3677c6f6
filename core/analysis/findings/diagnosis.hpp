#pragma once

#include "analysis/findings/finding.hpp"
#include "analysis/suppressions.hpp"

namespace memtide::analysis {

/// Why memory grows over the given range, or else the working range, if it does. Kills, spikes and survivors are sought
/// in the whole capture.
Diagnosis diagnose(const Scope& scope, std::optional<TimeRange> given, const Suppressions& hidden = {});

}  // namespace memtide::analysis
