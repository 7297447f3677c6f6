#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The live bytes of each group of stacks, at every snapshot in the range and the nearest one on each side. A stack
/// belongs to one group at most.
std::vector<Series> live_histories(const Scope& scope, std::span<const std::vector<StackId>> groups, TimeRange range);
/// The same for some of the scope's images.
std::vector<Series> live_histories(const Scope& scope, std::span<const Image> images,
                                   std::span<const std::vector<StackId>> groups, TimeRange range);

}  // namespace memtide::analysis
