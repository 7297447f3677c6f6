#pragma once

#include "analysis/attribution/holder_choice.hpp"

namespace memtide::analysis {

/// The stacks of one growing site that belong to one cause.
struct LeakPart {
    const JudgedSite* site;
    /// Largest first.
    std::vector<StackShare> stacks;
    BlamedSite blamed;
    std::vector<GrownImage> images;

    double bytes() const;
    double rate() const { return site->trend.rate * bytes() / site->trend.growth; }
};

/// What makes one finding. Sites are one when they share a holder, and two when they do not.
struct LeakGroup {
    /// Largest first.
    std::vector<LeakPart> parts;
    std::optional<BlamedHolder> holder;

    double bytes() const;
    double rate() const;
    std::vector<GrownImage> images() const;
    HeldGrowth as_held() const;
};

/// Largest first.
std::vector<LeakGroup> group_leaks(const DetectorContext& context, std::span<const JudgedSite* const> sites,
                                   const GrownContainers& containers);

/// The processes in which the stacks gained most over the range, largest first.
class GrowthByImage {
public:
    GrowthByImage(const DetectorContext& context, TimeRange range, std::span<const JudgedSite* const> sites);
    std::vector<GrownImage> of(std::span<const StackShare> stacks) const;

private:
    std::vector<std::pair<const Image*, std::map<StackId, double>>> gains_;
};

}  // namespace memtide::analysis
