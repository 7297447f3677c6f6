#pragma once

#include "analysis/report.hpp"
#include "cli/lines.hpp"

// The report's tables of phases, epochs and processes.

namespace memtide::cli {

void add_periods(Lines& lines, const analysis::PeriodTables& periods);
void add_processes(Lines& lines, std::span<const analysis::GroupRow> groups);

}  // namespace memtide::cli
