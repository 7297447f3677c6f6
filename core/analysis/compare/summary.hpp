#pragma once

#include "analysis/compare/comparison.hpp"

namespace memtide::analysis {

/// Whether a finding of the earlier run and one of the later blame the same line.
using SameSite = std::function<bool(const Finding&, const Finding&)>;

/// What became of each cause, and of the peak, in one sentence.
std::string summarise(const ComparedRun& before, const ComparedRun& after, const SameSite& same_site);

}  // namespace memtide::analysis
