#pragma once

#include "analysis/detectors/context.hpp"

namespace memtide::analysis {

/// What one line of code did over the range.
struct JudgedSite {
    /// Those that have a part in it, largest first.
    std::vector<StackShare> stacks;
    Trend trend;
    /// Of a pool, which its library extends on whatever line happens to be running.
    bool is_pool = false;
    /// Nothing was allocated: a block became resident as it was written.
    std::optional<Bytes> reservation;
    int releases = 0;
};

/// Each site is judged on its own blocks, so a slow leak shows beneath any amount of churn elsewhere.
struct JudgedSites {
    /// Each list has the largest first.
    std::vector<JudgedSite> growing;
    /// Sites that grow only when they are taken together.
    std::optional<JudgedSite> scattered;
    std::vector<JudgedSite> growing_shared;
    std::vector<JudgedSite> unclear;
    std::vector<JudgedSite> levelled_off;
    std::vector<JudgedSite> buildups;
    /// The live bytes of the growing sites, and one standard error of the change in all live blocks.
    Series growing_curve;
    double error = 0;
};

JudgedSites judge_sites(const DetectorContext& context);

}  // namespace memtide::analysis
