#pragma once

#include "analysis/diagnosis.hpp"

// This folder turns the facts of core/analysis into sentences. They hold text from the capture as it is: pass them
// through printable().

namespace memtide::wording {

/// "too short to tell"
std::string_view describe(analysis::Verdict verdict);
/// "Shared memory"
std::string_view title_of(analysis::FindingKind kind);

std::string size_of(double bytes);
/// "train.py:18 (main)"
std::string describe_place(const Frame& place);
/// "The last large request was for 2.00 GiB, at 4:05, by train.py:18 (main)."
std::string describe(const analysis::LastRequest& last);

/// "train.py (pid 41)", or "3 processes"
std::string who(std::span<const analysis::ProcessShare> processes);
/// "train.py (pid 41) +12.0 MiB, a forked worker (pid 42) +11.5 MiB"
std::string list_shares(std::span<const analysis::ProcessShare> processes);

}  // namespace memtide::wording
