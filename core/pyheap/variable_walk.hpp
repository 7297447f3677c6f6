#pragma once

#include "pyheap/retained_tree.hpp"

namespace memtide::pyheap {

/// The tree points into `objects` and `blocks`.
RetainedTree walk_variables(Objects& objects, const Roots& roots, SampledBlocks blocks, const WalkPlan& plan);

}  // namespace memtide::pyheap
