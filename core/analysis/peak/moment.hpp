#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The highest footprint in the whole capture, which is what the OOM killer acts on.
std::optional<Bytes> highest_footprint(const Scope& scope);

/// When the footprint was at its highest. With stacks it is the time of the snapshot that shows most of that.
Time moment_of_peak(const Scope& scope);

}  // namespace memtide::analysis
