#pragma once

#include "analysis/detectors/sites.hpp"

namespace memtide::analysis {

/// What a holder has to explain.
struct HeldGrowth {
    FindingKind kind = FindingKind::Leak;
    /// Empty where there are no stacks.
    std::vector<StackId> stacks;
    std::vector<Frame> frames;
    /// Empty means any.
    std::vector<Pid> pids;
    /// Bytes per second in one of those processes.
    double rate = 0;
};

/// The containers that the censuses saw grow.
class GrownContainers {
public:
    explicit GrownContainers(const DetectorContext& context);

    /// The one that keeps most of it: by its sampled blocks if any were reached, and else by its items and its pace.
    std::optional<BlamedHolder> holder_of(const HeldGrowth& growth) const;
    /// For memory that is freed again, so that only sampled blocks can tell.
    std::optional<BlamedHolder> holder_of_buildup(const JudgedSite& site) const;
    /// Garbage of those stacks that was seen at that time or later.
    std::optional<Garbage> garbage_of(const HeldGrowth& growth, double bytes, Time since) const;

    /// Those that reach some of its blocks, or whose items may keep native memory out of sight.
    std::vector<Holder> possible_holders_of(const HeldGrowth& growth, Domain domain) const;
    bool were_sought_in(std::span<const Pid> pids) const;

private:
    BlamedHolder blame_holder(const HolderRow& row, bool proven) const;

    const DetectorContext& context_;
    std::vector<HolderRow> rows_;
};

/// Whether its items are objects of an extension module, behind which the census sees little.
bool has_opaque_items(const Holder& holder);
/// Whether one of the frames is native code of a library with that in its path.
bool runs_in(std::span<const Frame> frames, std::string_view library);

}  // namespace memtide::analysis
