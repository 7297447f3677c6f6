#pragma once

#include <map>

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The blocks that some stacks have made, over the whole capture and all processes.
struct BlockProfile {
    /// Lifetimes in this bucket and below, which is under about a second, are churn.
    static constexpr int last_brief_bucket = 20;

    /// Counts by the buckets of HistogramBucket. Lifetimes are those of blocks that were freed.
    std::map<int, std::int64_t> sizes;
    std::map<int, std::int64_t> lifetimes;
    std::int64_t brief = 0;
    std::int64_t lasting = 0;
    std::int64_t never_freed = 0;

    std::int64_t total() const { return brief + lasting + never_freed; }
};

BlockProfile block_profile(const store::CaptureReader& capture, std::span<const StackId> stacks);

/// Whether it is churn, survivors or both, in a sentence or two.
std::string describe(const BlockProfile& profile);

}  // namespace memtide::analysis
