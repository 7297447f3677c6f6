#pragma once

#include "analysis/findings/finding.hpp"
#include "analysis/trend.hpp"

namespace memtide::analysis {

struct SiteTrend {
    /// Its stacks, and the one among them that grew most.
    std::vector<StackId> stacks;
    StackId heaviest;
    Domain domain = Domain::Heap;
    Trend trend;
    std::int64_t blocks = 0;
    /// One standard error of the growth.
    double error = 0;
};

/// Each site is judged on its own curve, so a slow leak shows beneath any amount of churn elsewhere.
struct SiteTrends {
    /// Largest first. Shared memory is apart from the rest.
    std::vector<SiteTrend> growing;
    std::vector<SiteTrend> growing_shared;
    /// Bytes per second that other sites gave up meanwhile, as when data is converted from one form to another.
    double shrinking_rate = 0;
    /// At least one standard error of the change in all live blocks.
    double error = 0;
};

SiteTrends find_site_trends(const Scope& scope, std::span<const Image> images, TimeRange range,
                            const StepsIn& steps_in);

BlamedSite blame(const store::CaptureReader& capture, StackId stack, Domain domain);

}  // namespace memtide::analysis
