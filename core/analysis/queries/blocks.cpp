#include "analysis/queries/blocks.hpp"

#include <fmt/core.h>

#include "model/quantities.hpp"

namespace memtide::analysis {

BlockProfile block_profile(const store::CaptureReader& capture, std::span<const StackId> stacks) {
    BlockProfile profile;
    std::int64_t made = 0;
    for (const StackId stack : stacks) {
        for (const HistogramBucket& bucket : capture.histograms(stack)) {
            if (bucket.blocks <= 0) {
                continue;
            }
            const bool size = bucket.kind == HistogramKind::Size;
            (size ? profile.sizes : profile.lifetimes)[bucket.bucket] += bucket.blocks;
            (size                                               ? made
             : bucket.bucket <= BlockProfile::last_brief_bucket ? profile.brief
                                                                : profile.lasting) += bucket.blocks;
        }
    }
    profile.never_freed = std::max<std::int64_t>(0, made - profile.brief - profile.lasting);
    return profile;
}

std::string describe(const BlockProfile& profile) {
    const std::int64_t survivors = profile.lasting + profile.never_freed;
    if (profile.total() == 0) {
        return "No blocks are counted yet.";
    }
    if (survivors == 0) {
        return fmt::format("Churn: all {} blocks were freed within a second.", format_count(profile.brief));
    }
    const char* kind = profile.brief > survivors ? "Churn with survivors" : "Survivors";
    return fmt::format("{}: of {} blocks, {} were freed within a second, {} later, and {} not at all.", kind,
                       format_count(profile.total()), format_count(profile.brief), format_count(profile.lasting),
                       format_count(profile.never_freed));
}

}  // namespace memtide::analysis
