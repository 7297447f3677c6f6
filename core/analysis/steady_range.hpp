#pragma once

#include "analysis/floor.hpp"

namespace memtide::analysis {

struct Curves {
    /// What growth is judged on. The range's ends are times of its points.
    Series memory;
    /// Shows a tear-down that `memory` may miss, such as workers exiting with pages that they copied.
    Series footprint;
    /// Live bytes allocated by imports.
    Series imported;
    bool saw_start = true;
    Ending ending = Ending::Exited;
};

/// From the end of warm-up to the last moment before tear-down, both ends on the floor of the curve.
/// `curves.memory` is not empty.
TimeRange steady_range(const Curves& curves);
TimeRange steady_range(const Scope& scope);

Ending ending_of(const Scope& scope);

}  // namespace memtide::analysis
