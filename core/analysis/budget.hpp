#pragma once

#include "analysis/report.hpp"

namespace memtide::analysis {

struct GrowthLimit {
    Bytes bytes;
    /// Nothing means a step.
    std::optional<Time> per;
    /// As it was written, such as "min".
    std::string unit;
};

/// Reads "1MiB/min", "80 KB/s" or "4KiB/step". Throws Error on anything else.
GrowthLimit parse_growth_limit(std::string_view text);
/// Reads "10%" as 0.1. Throws Error on anything else.
double parse_tolerance(std::string_view text);

/// With no limit and no baseline, any cause of growth is over budget.
struct Budget {
    std::optional<Bytes> peak;
    std::optional<GrowthLimit> growth;
    const store::CaptureReader* baseline = nullptr;
    double tolerance = 0.1;
    Suppressions hidden;
};

struct Culprit {
    std::optional<Frame> site;
    std::optional<Bytes> bytes;
    /// A sentence that names both.
    std::string text;
};

struct BudgetCheck {
    enum Outcome { Within, Over, Unknown };

    /// "peak", "growth", "baseline_peak", "baseline_gpu_peak" or "baseline_growth".
    std::string_view name;
    Outcome outcome = Within;
    /// In bytes, or in bytes per second or step.
    std::optional<double> measured;
    std::optional<double> limit;
    std::string summary;
    std::vector<Culprit> culprits;
};

std::vector<BudgetCheck> check_budget(const store::CaptureReader& capture, const Budget& budget);

}  // namespace memtide::analysis
