#pragma once

#include "analysis/detectors/context.hpp"

namespace memtide::analysis {

/// What one stack held at some moments spread over the range, and the lives of its long-lived blocks.
struct StackHistory {
    StackId id;
    std::vector<Amount> amounts;
    std::vector<Life> lives;
    /// At every snapshot, for the stacks that changed most.
    Series curve;
    /// Whatever happens to be running extends a pool, so neither its stacks nor their births tell anything.
    bool is_of_pool = false;
    /// From the lowest of its amounts to the highest.
    std::int64_t swing = 0;

    std::int64_t change() const { return amounts.back().bytes - amounts.front().bytes; }
    /// It gained memory at three or more distinct times, or holds too little to tell.
    bool may_repeat() const;
};

/// The stacks of one line of code that changed within the range.
struct SiteHistory {
    bool is_shared = false;
    bool is_pool = false;
    std::vector<StackHistory> stacks;
    /// Of its stacks that may repeat and have no curve of their own. Empty if the site changed too little for one.
    Series rest;
};

struct SiteHistories {
    std::vector<SiteHistory> sites;
    /// One standard error of the change in all live blocks.
    double error = 0;
};

/// Imports are left out, since each happens only once.
SiteHistories read_site_histories(const DetectorContext& context);

}  // namespace memtide::analysis
