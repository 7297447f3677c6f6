#pragma once

#include "analysis/compare/comparison.hpp"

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

struct SiteAtPeak {
    Frame place;
    std::string source;
    Bytes held;
    std::optional<Bytes> in_baseline;
};

struct PeakCheck {
    /// Empty for the default.
    std::string measure;
    bool on_gpu = false;
    std::optional<Bytes> baseline;
    /// Those to blame, if it is over.
    std::vector<SiteAtPeak> sites;
    /// Without a baseline, `before` is 0.
    std::vector<VariableChange> variables;
};

struct GrowthCheck {
    /// Why a rate cannot be checked.
    enum class Gap { None, Undecided, NoTimes, NoSteps, BelowDetectable, Creeping, UnjudgedCapture };

    Diagnosis diagnosis;
    std::optional<GrowthLimit> limit;
    Gap gap = Gap::None;
    /// In the limit's unit: the growth, or else what would have shown or the creep.
    double bytes = 0;
};

struct BaselineGrowthCheck {
    Comparison comparison;
    bool by_step = false;
};

struct BudgetCheck {
    enum Outcome { Within, Over, Unknown };
    enum class Cutoff { None, OfCapture, OutOfMemory };

    /// "peak", "growth", "baseline_peak", "baseline_gpu_peak" or "baseline_growth".
    std::string_view name;
    std::variant<PeakCheck, GrowthCheck, BaselineGrowthCheck> facts;
    Outcome outcome = Within;
    /// In bytes, or in bytes per second or step.
    std::optional<double> measured;
    std::optional<double> limit;
    /// Why it is within the budget only so far.
    Cutoff cutoff = Cutoff::None;
};

std::vector<BudgetCheck> check_budget(const store::CaptureReader& capture, const Budget& budget);

}  // namespace memtide::analysis
