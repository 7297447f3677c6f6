#pragma once

#include "analysis/finding.hpp"

namespace memtide::wording {

/// What is particular to one kind of cause. text_of() adds what all findings have.
struct CauseText {
    /// Only where the finding has no rate to lead with.
    std::string headline;
    /// A sentence that leaves out the site and the holder, and the same with the site if that reads differently.
    std::string what;
    std::string what_and_where;
    /// Only where the size is more than "so much from one time to another".
    std::string size;
    std::vector<std::string> evidence;
    std::string advice;
};

CauseText text_of_cause(const analysis::Finding& finding);
CauseText text_of_kept_blocks(const analysis::Finding& finding, const analysis::KeptBlocks& kept);
CauseText text_of_gpu_growth(const analysis::Finding& finding, const analysis::GpuGrowth& growth);
CauseText text_of_gpu_error(const analysis::Finding& finding, const analysis::GpuOutOfMemory& oom);

}  // namespace memtide::wording
