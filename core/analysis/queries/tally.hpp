#pragma once

#include <utility>

#include "analysis/queries/sites.hpp"

namespace memtide::analysis {

/// Sizes that still add up: the error is kept as a variance.
struct Tally {
    Amount before, after, peak, allocated;

    Tally& operator+=(const Tally& other);
    bool operator==(const Tally&) const = default;

    Bytes by(SortBy measure) const;
    SiteSizes sizes() const;
};

/// What every view of stacks starts from.
struct StackTallies {
    /// The snapshots that stand for the range: the last ones at or before its ends.
    TimeRange snapshots;
    /// These three are indexed by stack id. A stack that the filter leaves out has an empty tally.
    std::vector<Tally> tallies;
    std::vector<store::StackInfo> stacks;
    std::vector<bool> left_out;
    /// What only a suppression has left out.
    Tally hidden;

    Tally leave_out(std::size_t stack) {
        left_out[stack] = true;
        return std::exchange(tallies[stack], {});
    }
};

/// Empty if the probe was not there.
StackTallies tally_stacks(const Scope& scope, const SiteQuery& query);

}  // namespace memtide::analysis
