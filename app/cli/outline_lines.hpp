#pragma once

#include "analysis/report.hpp"
#include "wording/lines.hpp"

// The report's tables of phases, epochs and processes.

namespace memtide::cli {

void add_periods(wording::Lines& lines, const analysis::PeriodTables& periods);
void add_processes(wording::Lines& lines, std::span<const analysis::GroupRow> groups);

}  // namespace memtide::cli
