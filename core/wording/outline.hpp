#pragma once

#include "analysis/report.hpp"

namespace memtide::wording {

/// "Each step is one pass of the loop at train.py:12 (main)."
std::string describe(const LoopPlace& loop);

/// "8, 2 at a time"
std::string count_members(const analysis::ProcessGroup& group);
/// Why each member is as large as it looks. Empty for a single process, and for small ones.
std::string explain_size(const analysis::GroupRow& row);

}  // namespace memtide::wording
