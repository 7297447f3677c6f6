#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The first of the scope's errors that its process did not get over. Other ranks often follow it.
std::optional<GpuError> fatal_gpu_error(const Scope& scope);

}  // namespace memtide::analysis
