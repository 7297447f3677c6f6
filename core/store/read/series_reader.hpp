#pragma once

#include "model/metric.hpp"
#include "store/sqlite.hpp"

namespace memtide::store {

/// See CaptureReader::series_together.
std::vector<Series> read_series(const Database& database, std::span<const Metric> metrics, Subject subject,
                                TimeRange range, std::size_t points);

std::vector<Subject> read_subjects(const Database& database, Family family);

}  // namespace memtide::store
