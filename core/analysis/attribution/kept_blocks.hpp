#pragma once

#include "analysis/attribution/leak_groups.hpp"

namespace memtide::analysis {

/// A group's part in the growth of the heap.
struct HeapShare {
    /// Corrects its sampled size.
    double factor = 1;
    double holes = 0;
    bool may_be_replacing = false;
};

/// A leak, something that fills, or garbage.
Finding finding_of(const DetectorContext& context, const LeakGroup& group, HeapShare share,
                   const GrownContainers& containers);

/// One finding for each holder, or else for each site.
Findings findings_of_buildups(const DetectorContext& context, std::span<const JudgedSite* const> sites,
                              const GrownContainers& containers);

/// Turns a finding into one of something that fills, unless its final size will not fit.
void apply_bound(const std::optional<Limit>& limit, Bytes still_to_come, Finding& finding);

}  // namespace memtide::analysis
