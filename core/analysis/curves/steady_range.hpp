#pragma once

#include "analysis/curves/points.hpp"

namespace memtide::analysis {

enum class Ending {
    /// Still running when the recording stopped.
    Open,
    Killed,
    Exited,
};

struct Curves {
    /// What growth is judged on. The range's ends are times of its points.
    Series memory;
    /// Shows a tear-down that `memory` may miss, such as workers exiting with pages that they copied.
    Series footprint;
    /// Live bytes allocated by imports.
    Series imported;
    /// When the job was seen to leave the imports that it begins with. A slow disk can make those pause for long.
    std::optional<Time> imports_ended;
    /// From the first step to the last, if there are enough and they came on time.
    std::optional<TimeRange> steps;
    /// When the largest process began to shut down, if that was seen and ended the job.
    std::optional<Time> shutdown;
    bool saw_start = true;
    Ending ending = Ending::Exited;
};

/// The run without its outer pieces: imports and warm-up, and shutdown and tear-down. Both ends lie on the floor of the
/// curve, so that the difference between them is growth. `curves.memory` is not empty.
TimeRange steady_range(const Curves& curves);

}  // namespace memtide::analysis
