#pragma once

#include "analysis/report.hpp"

namespace memtide::wording {

/// Why a report's table has no rows, and what to do about it.
std::string explain_empty_table(const analysis::Report& report);

/// Empty unless the snapshots behind the sites lie well before the ends of the range.
std::string explain_coarse_snapshots(const analysis::Report& report);

}  // namespace memtide::wording
