#pragma once

#include "analysis/queries/outline.hpp"

namespace memtide::analysis {

/// One epoch, or all the times that the job was in one phase.
struct PeriodRow {
    std::string name;
    std::int64_t count = 0;
    /// From its first start to its last end, and how much of that it took.
    TimeRange range;
    Time length{};
    /// Of the footprint.
    std::optional<Bytes> peak;
    std::optional<Bytes> growth;
};

struct PeriodTables {
    /// In order of their first starts.
    std::vector<PeriodRow> phases;
    std::vector<PeriodRow> epochs;
};

PeriodTables period_tables(const Scope& scope);

}  // namespace memtide::analysis
