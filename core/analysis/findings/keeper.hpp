#pragma once

#include "analysis/findings/evidence.hpp"

namespace memtide::analysis {

/// Names what keeps a finding's bytes, as far as the censuses show: a container, garbage that awaits the collector, or
/// nothing in Python. `stacks` are those of its sites, if it has any. Call when its cause and advice are written.
void name_keeper(const Evidence& evidence, std::span<const StackId> stacks, Finding& finding);

/// The sampled blocks of those stacks that can be reached from the holder.
HolderLink links_to(const Holder& holder, std::span<const StackId> stacks);

/// Rewrites a finding about `garbage` as one of uncollected cycles.
void explain_cycles(const Holder& garbage, Finding& finding);

}  // namespace memtide::analysis
