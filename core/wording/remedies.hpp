#pragma once

#include "analysis/finding.hpp"

namespace memtide::wording {

/// A known way to leak with a library, and its cure. Each pattern is a regular expression, and an empty one fits all.
struct Remedy {
    /// Against "OWNER PATH TYPE of ITEM_TYPE", as in "Logger logging:root.handlers list of StreamHandler".
    const char* holder = "";
    /// Against each frame of the site's stack, as "FILE_OR_LIBRARY FUNCTION".
    const char* frame = "";
    /// Against the source of the site, for calls into compiled code that leave no frame.
    const char* call = "";
    /// Against the source of the line that keeps.
    const char* keeping = "";
    const char* advice = "";
};
/// The first that fits counts. Each has a program in tests/corpus that applies its cure.
std::span<const Remedy> remedies();

/// What to change about memory that something keeps.
std::string advice_for(const analysis::Finding& finding);
std::string advice_for_segments(const analysis::Finding& finding, const analysis::KeptSegments& kept);
std::string advice_for_retention(const analysis::Retention& retention);
/// Names the runtime's own tool.
std::string advice_for_runtime(std::string_view runtime);

}  // namespace memtide::wording
