#pragma once

#include "analysis/trend.hpp"

namespace memtide::analysis {

struct Curves {
    /// What growth is judged on. The range's ends are times of its points.
    Series memory;
    /// Shows a tear-down that `memory` may miss, such as workers exiting with pages that they copied.
    Series footprint;
    /// Live bytes allocated by imports.
    Series imported;
    /// From the first step to the last, if there are enough and they came on time.
    std::optional<TimeRange> steps;
    StepsIn steps_in;
    bool saw_start = true;
    Ending ending = Ending::Exited;
};

/// From the end of warm-up to the last moment before tear-down. `curves.memory` is not empty.
TimeRange working_range(const Curves& curves);
TimeRange working_range(const Scope& scope);

/// The same with both ends moved to the floor of the curve, so that the difference between them is growth.
TimeRange steady_range(const Curves& curves);
TimeRange steady_range(const Scope& scope);

Ending ending_of(const Scope& scope);

}  // namespace memtide::analysis
