#pragma once

#include "analysis/diagnosis.hpp"

namespace memtide::analysis {

/// What became of one cause of growth between two runs.
struct CauseChange {
    /// Indexes into the findings of each run that has it.
    std::optional<std::size_t> before;
    std::optional<std::size_t> after;
    /// False if the run without it may only have missed it, being shorter or without stacks.
    bool is_certain = true;
};

/// Whether a finding of the earlier run and one of the later blame the same line.
using SameSite = std::function<bool(const Finding&, const Finding&)>;

/// What is new comes first.
std::vector<CauseChange> compare_causes(const Diagnosis& before, const Diagnosis& after, const SameSite& same_site);

}  // namespace memtide::analysis
