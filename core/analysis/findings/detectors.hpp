#pragma once

#include "analysis/findings/evidence.hpp"

// One file for each. docs/findings.md says what each one needs to see.

namespace memtide::analysis {

using Findings = std::vector<Finding>;

/// How the memory of malloc, of CPython and of hooked mappings grew, split between its two causes.
struct HeapGrowth {
    std::optional<Trend> live;
    std::optional<Trend> retained;
};
HeapGrowth judge_heap(const Evidence& evidence);
/// After an injection, a site also grows as its new blocks take the place of those that were never sampled.
bool may_be_replacing(const Evidence& evidence, const Trend& of_sites);
/// Freed memory up to this much is an allocator's normal way of working, or sampling error.
double least_retention(const Evidence& evidence);

void find_leaks(const Evidence& evidence, const Trend& live, Findings& findings);
/// Call after find_leaks, which takes the cycles that are never collected.
void find_uncollected_cycles(const Evidence& evidence, Findings& findings);
void find_retention(const Evidence& evidence, const Trend& retained, Findings& findings);
void find_shared_memory(const Evidence& evidence, Findings& findings);
void find_copy_on_write(const Evidence& evidence, Findings& findings);
void find_gpu_growth(const Evidence& evidence, Findings& findings);
void find_file_cache(const Evidence& evidence, Findings& findings);
/// Sets the children that pile up aside, so call it first.
void find_piled_up_children(Evidence& evidence, Findings& findings);
/// These take over or leave alone what the findings so far explain, so call them last.
void find_threads(const Evidence& evidence, Findings& findings);
void find_descriptors(const Evidence& evidence, Findings& findings);
void find_unexplained(const Evidence& evidence, Findings& findings);

/// Instead of all the above, since an import has sites and totals at most.
void find_in_import(const Evidence& evidence, Findings& findings);
/// What tracemalloc could not see, and the events of a log.
std::vector<std::string> remarks_on_import(const Evidence& evidence);

// These look at the whole capture, and need no trend.
void find_survivors(const Evidence& evidence, Findings& findings);
void find_oom_kill(const Evidence& evidence, Findings& findings);
void find_spike(const Evidence& evidence, Findings& findings);

/// "412 × socket:[*], 3 × /tmp/*": what a process's listing gained over the range.
std::string describe_gains(const Evidence& evidence, const Image& image, ListingKind kind);
/// "The last large request was for 1.00 GiB at 12.0 s, at train.py:18 (main)."
std::string describe(const store::CaptureReader& capture, const Request& request);

}  // namespace memtide::analysis
