#pragma once

#include "analysis/findings/finding.hpp"

namespace memtide::analysis {

/// Why memory grows over the range, if it does. Kills, spikes and survivors are sought in the whole capture.
Diagnosis diagnose(const Scope& scope, TimeRange range);

}  // namespace memtide::analysis
