#include "wording/budget.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "wording/comparison.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/words.hpp"

namespace memtide::wording {
namespace {

using analysis::BudgetCheck;

std::vector<Culprit> culprits_of(const BudgetCheck& check, const analysis::Diagnosis& diagnosis) {
    std::vector<Culprit> culprits;
    for (const analysis::Finding& finding : diagnosis.findings) {
        if (check.outcome == BudgetCheck::Over && finding.is_growth()) {
            const FindingText text = text_of(finding);
            culprits.push_back({finding.site ? std::optional(finding.site->place) : std::nullopt, finding.bytes,
                                text.headline + " " + text.cause});
        }
    }
    return culprits;
}

std::string describe_run_needed(const analysis::Diagnosis& diagnosis, const analysis::GrowthLimit& limit) {
    if (limit.bytes == Bytes{}) {
        return "No run is long enough to rule out all growth: give a rate above 0.";
    }
    constexpr double longest = 1e9;
    const double units = diagnosis.detectable_growth / static_cast<double>(limit.bytes.count);
    const auto count = std::llround(std::ceil(std::min(units * (limit.per ? to_seconds(*limit.per) : 1), longest)));
    return fmt::format("To check this budget, run for at least {} after warm-up.",
                       limit.per
                           ? format_time(std::max<Time>(std::chrono::seconds(count), analysis::shortest_judged_range))
                           : format_count(count) + " steps");
}

CheckText text_of_check(const BudgetCheck& check, const analysis::PeakCheck& peak) {
    if (!check.measured) {
        return {check.limit ? "The capture has no readings of the host's memory."
                            : "The capture and the baseline do not both have a footprint of the same kind."};
    }
    CheckText text{
        fmt::format("The peak{} was {}{}; {} {}.", peak.on_gpu ? " on the fullest GPU" : "", size_of(*check.measured),
                    peak.measure.empty() ? "" : " (" + peak.measure + ")",
                    peak.baseline ? "the baseline's " + format_bytes(*peak.baseline) + " allows" : "the budget is",
                    size_of(*check.limit))};
    for (const auto& [place, source, held, in_baseline] : peak.sites) {
        text.culprits.push_back(
            {place, held - in_baseline.value_or(Bytes{}),
             fmt::format("{}{} held {} at the peak{}.", analysis::describe(place),
                         trim(source).empty() ? "" : " (`" + elide(trim(source), 80) + "`)", format_bytes(held),
                         in_baseline ? ", against " + format_bytes(*in_baseline) + " in the baseline" : "")});
    }
    for (const analysis::VariableChange& variable : peak.variables) {
        text.culprits.push_back(
            {std::nullopt, variable.after - variable.before,
             fmt::format("The {} `{}` held {} at the peak{}.", elide(variable.type, 40), elide(variable.path, 160),
                         format_bytes(variable.after),
                         peak.baseline ? ", against " + format_bytes(variable.before) + " in the baseline" : "")});
        text.culprits.back().variable = variable.path;
    }
    return text;
}

CheckText text_of_check(const BudgetCheck& check, const analysis::GrowthCheck& growth) {
    using enum analysis::GrowthCheck::Gap;
    const auto& [diagnosis, limit, gap, bytes] = growth;
    const std::string rate = limit ? fmt::format("{} per {}", size_of(bytes), limit->unit) : "";
    const std::string budget =
        limit ? fmt::format("the budget is {} per {}", format_bytes(limit->bytes), limit->unit) : "";
    switch (gap) {
        case Undecided:
            return {explain(diagnosis) + (limit && diagnosis.verdict == analysis::Verdict::TooShort
                                              ? " " + describe_run_needed(diagnosis, *limit)
                                              : "")};
        case NoTimes:
            return {"The imported files hold no times: import them with --interval."};
        case NoSteps:
            return {"The capture has no steps: record it with --step, or call memtide.step()."};
        case BelowDetectable:
            return {fmt::format("A run this short shows only growth above {}, and {}. {}", rate, budget,
                                describe_run_needed(diagnosis, *limit))};
        case Creeping:
            return {fmt::format(
                "Memory creeps up by {}, and {}. An allocator may only be settling: run for twice as long to see.",
                rate, budget)};
        case UnjudgedCapture:
            return {describe(*diagnosis.unjudged) + " Leave it out to check the others."};
        case None:
            break;
    }
    return {limit ? fmt::format("{}; {}.", bytes > 0 ? "Memory grows by " + rate : "No memory keeps growing", budget)
                  : explain(diagnosis),
            culprits_of(check, diagnosis)};
}

CheckText text_of_check(const BudgetCheck& check, const analysis::BaselineGrowthCheck& growth) {
    const analysis::Diagnosis& later = growth.comparison.after.diagnosis;
    if (!check.measured) {
        return {explain(later)};
    }
    return {summarise(growth.comparison) +
                (check.measured > 0
                     ? fmt::format(" Memory grows by {} per {}; the baseline allows {}.", size_of(*check.measured),
                                   growth.by_step ? "step" : "second", size_of(*check.limit))
                     : ""),
            culprits_of(check, later)};
}

}  // namespace

CheckText text_of(const BudgetCheck& check) {
    CheckText text = std::visit([&](const auto& facts) { return text_of_check(check, facts); }, check.facts);
    if (check.cutoff == BudgetCheck::Cutoff::OutOfMemory) {
        text.summary =
            "The job ran out of memory, so the capture does not show how much it needs. Until then: " + text.summary;
    } else if (check.cutoff == BudgetCheck::Cutoff::OfCapture) {
        text.summary =
            "The capture is still being recorded, or was cut off, so it lacks the rest of the job. So far: " +
            text.summary;
    }
    return text;
}

}  // namespace memtide::wording
