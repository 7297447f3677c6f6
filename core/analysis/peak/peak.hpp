#pragma once

#include "analysis/queries/ledger.hpp"
#include "analysis/queries/sites.hpp"
#include "analysis/queries/variables.hpp"

namespace memtide::analysis {

/// A change that would lower the peak.
struct Saving {
    enum class Kind { UnusedVariable, Copy, SmallView, CopyInEachProcess, AllocatorFree, SmallerBatch, Stranded };

    Kind kind = Kind::UnusedVariable;
    /// At most.
    Bytes bytes;
    std::optional<Variable> variable;
    /// That have a copy.
    int processes = 0;
};

/// What the highest footprint was made of. Its ledger, its sites and its variables are three ways to split it.
struct Peak {
    Time time{};
    Bytes bytes;
    /// Empty outside any phase.
    std::string phase;
    Balance balance;
    /// Largest first.
    std::vector<Site> sites;
    VariableTable variables;
    /// Nothing if the job has no model.
    std::optional<Roles> roles;
    /// Largest first.
    std::vector<Saving> savings;
};

/// Nothing if the capture has no footprint.
std::optional<Peak> explain_peak(const Scope& scope, const Suppressions& hidden, std::size_t most_sites);

// Its parts.
std::optional<Roles> roles_at(const Scope& scope, const Peak& peak);
std::vector<Saving> savings_at(const Scope& scope, const Peak& peak);

}  // namespace memtide::analysis
