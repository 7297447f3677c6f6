#pragma once

#include "analysis/detectors/detectors.hpp"
#include "analysis/diagnosis.hpp"

// The one pass that gives each byte of growth to one cause. What a cause brings with it belongs to it.

namespace memtide::analysis {

struct Attribution {
    Findings findings;
    std::vector<Doubt> doubts;
};

/// Runs the detectors of growth over the context's range.
Attribution attribute_growth(const DetectorContext& context);

/// The same for a context on the GPUs.
Attribution attribute_gpu_growth(const DetectorContext& context);
/// Adds the error that ended a process, with the leak among `findings` that led to it.
void attribute_gpu_error(const DetectorContext& context, Findings& findings);

/// Adds the kill, the survivors and the spike of the whole capture, as far as `findings` do not answer for them.
void attribute_events(const DetectorContext& context, bool was_judged, Findings& findings);

/// Shares the growth of the heap out among leaks, pools, the allocator and what has no stacks.
void attribute_heap(const DetectorContext& context, const JudgedSites& sites, Attribution& attribution);

/// Gives a finding the phase and the loop that its stacks pass through, unless the user has given phases or steps.
void attribute_to_loop(const DetectorContext& context, Finding& finding);

/// Moves each forecast up to the first of `ulimit -v` and `ulimit -d` that its processes will meet.
void forecast_process_limits(const DetectorContext& context, Findings& findings);
/// Several causes fill the same RAM together.
std::optional<Forecast> nearest_limit(const Findings& findings);

}  // namespace memtide::analysis
