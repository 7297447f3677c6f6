#pragma once

#include "analysis/peak/peak.hpp"

namespace memtide::wording {

/// "Peak: 1.29 GiB at 51.2 s, during validation."
std::string headline_of(const analysis::Peak& peak);
/// "optimizer state"
std::string describe(Role role);
/// "229 MiB"; "~72.0 MiB" for an estimate, and ">1.20 GiB" for a lower bound.
std::string size_of(const Variable& variable);
/// "list of 1,000; also held by `rows`"
std::string describe_contents(const Variable& variable);
/// What to change, without the size.
std::string describe(const analysis::Saving& saving);
/// Empty if the peak has variables that were read near it.
std::string explain_variables(const analysis::Peak& peak, const RunInfo& run);

}  // namespace memtide::wording
