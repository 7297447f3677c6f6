#pragma once

#include "analysis/findings/detectors.hpp"

// ulimit -v and ulimit -d count address space, whether it is resident or not, and for each process by itself.

namespace memtide::analysis {

/// Gives each finding the forecast of such a limit, where one of its processes meets that before memory runs out.
void forecast_process_limits(const Evidence& evidence, Findings& findings);

/// The limit that left too little room for a request that was refused.
std::optional<Limit> limit_that_refused(const store::CaptureReader& capture, const Request& request);

}  // namespace memtide::analysis
