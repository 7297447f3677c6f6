#pragma once

#include "analysis/scope.hpp"

namespace memtide::analysis {

/// Whether what grew on these stacks over the range is PyTorch's graphs for backward passes, rather than plain tensors.
bool keeps_autograd_graphs(const Scope& scope, std::span<const StackId> stacks, TimeRange range);

}  // namespace memtide::analysis
