#pragma once

#include "analysis/queries/limits.hpp"

namespace memtide::wording {

/// "the cgroup's limit of 8.00 GiB"
std::string describe(const Limit& limit);
/// "Reaches the cgroup's limit of 8.00 GiB in 5 to 7 min."
std::string describe(const analysis::Forecast& forecast);

/// "92% of the cgroup's limit of 8.00 GiB is in use, and 655 MiB is left."
std::string describe_use(const Limit& limit);

/// "in 19 to 24 min"
std::string describe_time_left(const analysis::Forecast& forecast);

}  // namespace memtide::wording
