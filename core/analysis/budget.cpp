#include "analysis/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "analysis/compare/comparison.hpp"
#include "analysis/describe.hpp"
#include "analysis/findings/diagnosis.hpp"
#include "analysis/findings/evidence.hpp"
#include "model/error.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

constexpr std::size_t most_culprits = 5;
/// Two runs of one small program differ by this much, whatever the tolerance.
constexpr double least_regression = 2 * mib;

BudgetCheck::Outcome outcome_of(bool over) {
    return over ? BudgetCheck::Over : BudgetCheck::Within;
}

/// Of the host's memory or of the GPUs', whichever grows faster, since the two are never added.
double fastest(const Diagnosis& diagnosis, bool by_step) {
    const auto rate = by_step ? &Rates::per_step : &Rates::per_second;
    return std::max(diagnosis.growth_rates().*rate, diagnosis.growth_rates(true).*rate).value_or(0);
}

std::string with_source(const Frame& place, std::string_view source) {
    return describe(place) + (trim(source).empty() ? "" : fmt::format(" (`{}`)", elide(trim(source), 80)));
}

std::vector<Culprit> causes_in(const Diagnosis& diagnosis) {
    std::vector<Culprit> culprits;
    for (const Finding& finding : diagnosis.findings) {
        if (finding.is_growth()) {
            culprits.push_back({finding.site ? std::optional(finding.site->place) : std::nullopt, finding.bytes,
                                finding.headline + " " + finding.cause});
        }
    }
    return culprits;
}

BudgetCheck check_peak(const store::CaptureReader& capture, const Budget& budget) {
    const Report report =
        make_report(capture, {.at_peak = true, .top = most_culprits, .filter = {.hidden = budget.hidden}});
    BudgetCheck check{.name = "peak", .limit = static_cast<double>(budget.peak->count)};
    if (!report.peak) {
        check.outcome = BudgetCheck::Unknown;
        check.summary = "The capture has no readings of the host's memory.";
        return check;
    }
    check.measured = static_cast<double>(report.peak->count);
    check.outcome = outcome_of(report.peak > budget.peak);
    check.summary =
        fmt::format("The peak was {}{}; the budget is {}.", format_bytes(*report.peak),
                    report.run.measure.empty() ? "" : " (" + report.run.measure + ")", format_bytes(*budget.peak));
    for (const Site& site : report.table.sites) {
        if (report.peak > budget.peak && site.sizes.live.count >= report.peak->count / 50) {
            check.culprits.push_back(
                {site.place, site.sizes.live,
                 fmt::format("{} held {} at the peak.", with_source(site.place, site.source.value_or("")),
                             format_bytes(site.sizes.live))});
        }
    }
    return check;
}

std::string describe_run_needed(const Diagnosis& diagnosis, const GrowthLimit& limit) {
    if (limit.bytes == Bytes{}) {
        return "No run is long enough to rule out all growth: give a rate above 0.";
    }
    constexpr double longest = 1e9;
    const double units = diagnosis.detectable_growth / static_cast<double>(limit.bytes.count);
    const auto count = std::llround(std::ceil(std::min(units * (limit.per ? to_seconds(*limit.per) : 1), longest)));
    return fmt::format("To check this budget, run for at least {} after warm-up.",
                       limit.per ? format_time(std::max<Time>(std::chrono::seconds(count), shortest_judged_range))
                                 : format_count(count) + " steps");
}

BudgetCheck check_growth(const Diagnosis& diagnosis, const RunInfo& run, const std::optional<GrowthLimit>& limit) {
    BudgetCheck check{.name = "growth", .outcome = BudgetCheck::Unknown, .summary = diagnosis.explanation};
    if (diagnosis.verdict == Verdict::TooShort) {
        check.summary += limit ? " " + describe_run_needed(diagnosis, *limit) : "";
        return check;
    }
    if (!limit) {
        check.outcome = outcome_of(diagnosis.verdict == Verdict::Growing);
        check.culprits = causes_in(diagnosis);
        return check;
    }
    if (limit->per ? !run.timed : !diagnosis.steps) {
        check.summary = limit->per ? "The imported files hold no times: import them with --interval."
                                   : "The capture has no steps: record it with --step, or call memtide.step().";
        return check;
    }
    const double seconds =
        limit->per ? to_seconds(*limit->per) : to_seconds(diagnosis.range.length()) / *diagnosis.steps;
    const double scale = limit->per ? seconds : 1;
    const double grown = fastest(diagnosis, !limit->per) * scale;
    const auto per_unit = [&](double bytes) { return fmt::format("{} per {}", size_of(bytes), limit->unit); };
    const auto allowed = static_cast<double>(limit->bytes.count);
    check.measured = grown / scale;
    check.limit = allowed / scale;
    const double detectable = diagnosis.detectable_growth / to_seconds(diagnosis.range.length()) * seconds;
    const double crept = diagnosis.creep_rate.value_or(0) * seconds;
    if (grown <= allowed && detectable > allowed) {
        check.summary = fmt::format("A run this short shows only growth above {}, and the budget is {}. {}",
                                    per_unit(detectable), per_unit(allowed), describe_run_needed(diagnosis, *limit));
    } else if (crept > allowed) {
        check.measured = crept / scale;
        check.summary = fmt::format(
            "Memory creeps up by {}, and the budget is {}. An allocator may only be settling: run for "
            "twice as long to see.",
            per_unit(crept), per_unit(allowed));
    } else {
        check.outcome = outcome_of(grown > allowed);
        check.summary = fmt::format("{}; the budget is {}.",
                                    grown > 0 ? "Memory grows by " + per_unit(grown) : "No memory keeps growing",
                                    per_unit(allowed));
        check.culprits = grown > allowed ? causes_in(diagnosis) : std::vector<Culprit>{};
    }
    return check;
}

BudgetCheck compare_sizes(std::string_view name, std::string_view what, Bytes before, Bytes after, double tolerance) {
    const auto base = static_cast<double>(before.count);
    BudgetCheck check{.name = name,
                      .measured = static_cast<double>(after.count),
                      .limit = base + std::max(base * tolerance, least_regression)};
    check.outcome = outcome_of(check.measured > check.limit);
    check.summary = fmt::format("{} was {}; the baseline's {} allows {}.", what, format_bytes(after),
                                format_bytes(before), size_of(*check.limit));
    return check;
}

void blame_larger_sites(BudgetCheck& check, const Comparison& both, Bytes rise) {
    for (const SiteChange& site : both.sites) {
        const Bytes change = site.tally.by(SortBy::Growth);
        if (check.outcome == BudgetCheck::Over && check.culprits.size() < most_culprits && is_significant(site.tally) &&
            change.count > rise.count / 20) {
            check.culprits.push_back(
                {site.place, change,
                 fmt::format("{} held {} at the peak, against {} in the baseline.",
                             with_source(site.place, site.source), format_bytes({site.tally.after.bytes}),
                             format_bytes({site.tally.before.bytes}))});
        }
    }
}

BudgetCheck compare_peaks(const Comparison& both, double tolerance) {
    if (!both.before.peak || !both.after.peak || both.before.run.measure != both.after.run.measure) {
        return {.name = "baseline_peak",
                .outcome = BudgetCheck::Unknown,
                .summary = "The capture and the baseline do not both have a footprint of the same kind."};
    }
    BudgetCheck check = compare_sizes("baseline_peak", "The peak", *both.before.peak, *both.after.peak, tolerance);
    blame_larger_sites(check, both, *both.after.peak - *both.before.peak);
    return check;
}

BudgetCheck compare_gpu_peaks(const Comparison& both, double tolerance) {
    const Bytes before = *both.before.gpu_peak;
    const Bytes after = *both.after.gpu_peak;
    BudgetCheck check = compare_sizes("baseline_gpu_peak", "The peak on the fullest GPU", before, after, tolerance);
    // Sites lie on the GPU only in a CUDA snapshot, which knows nothing of the host.
    if (!both.before.peak && !both.after.peak) {
        blame_larger_sites(check, both, after - before);
    }
    return check;
}

/// By step where both have steps, since a job that merely got faster leaks more each second.
BudgetCheck compare_growth(const Comparison& both, double tolerance) {
    const Diagnosis& before = both.before.diagnosis;
    const Diagnosis& after = both.after.diagnosis;
    if (after.verdict == Verdict::TooShort) {
        return {.name = "baseline_growth", .outcome = BudgetCheck::Unknown, .summary = after.explanation};
    }
    const bool by_step = before.steps && after.steps;
    const auto is_new = [&](const Finding& finding) {
        return finding.is_growth() && std::ranges::count(before.findings, finding.kind, &Finding::kind) == 0;
    };
    BudgetCheck check{.name = "baseline_growth",
                      .measured = fastest(after, by_step),
                      .limit = fastest(before, by_step) * (1 + tolerance)};
    check.outcome = outcome_of(check.measured > check.limit || std::ranges::any_of(after.findings, is_new));
    check.summary = both.summary;
    if (check.measured > 0) {
        check.summary += fmt::format(" Memory grows by {} per {}; the baseline allows {}.", size_of(*check.measured),
                                     by_step ? "step" : "second", size_of(*check.limit));
    }
    check.culprits = check.outcome == BudgetCheck::Over ? causes_in(after) : std::vector<Culprit>{};
    return check;
}

}  // namespace

GrowthLimit parse_growth_limit(std::string_view text) {
    using namespace std::chrono_literals;
    using Unit = std::pair<std::string_view, std::optional<Time>>;
    constexpr auto units = std::to_array<Unit>({{"s", 1s},
                                                {"sec", 1s},
                                                {"second", 1s},
                                                {"m", 1min},
                                                {"min", 1min},
                                                {"minute", 1min},
                                                {"h", 1h},
                                                {"hour", 1h},
                                                {"step", std::nullopt}});
    const std::size_t slash = text.find('/');
    const std::string name = slash == std::string_view::npos ? "" : lower_case(trim(text.substr(slash + 1)));
    const auto* unit = std::ranges::find(units, name, &Unit::first);
    if (unit == units.end()) {
        throw Error(fmt::format("'{}' is not a rate: write 1MiB/min, 80KB/s, 1GiB/h or 4KiB/step", elide(text, 40)));
    }
    return {parse_size(text.substr(0, slash)), unit->second, name};
}

double parse_tolerance(std::string_view text) {
    double percent = -1;
    const char* const end = std::from_chars(text.begin(), text.end(), percent, std::chars_format::fixed).ptr;
    const bool in_range = percent >= 0 && percent < 1e6;
    if (!in_range || trim({end, text.end()}) != "%") {
        throw Error(fmt::format("'{}' is not a percentage: write 10%", elide(text, 40)));
    }
    return percent / 100;
}

std::vector<BudgetCheck> check_budget(const store::CaptureReader& capture, const Budget& budget) {
    std::vector<BudgetCheck> checks;
    if (budget.peak) {
        checks.push_back(check_peak(capture, budget));
    }
    if (budget.growth || (!budget.peak && budget.baseline == nullptr)) {
        const Diagnosis diagnosis = make_diagnosis(capture, {.filter = {.hidden = budget.hidden}});
        BudgetCheck& growth = checks.emplace_back(check_growth(diagnosis, capture.run(), budget.growth));
        if (growth.outcome == BudgetCheck::Within && diagnosis.unjudged) {
            growth.outcome = BudgetCheck::Unknown;
            growth.summary = *diagnosis.unjudged + " Leave it out to check the others.";
        }
    }
    if (budget.baseline != nullptr) {
        const Comparison both =
            compare(*budget.baseline, capture, {.at_peak = true, .top = 100, .filter = {.hidden = budget.hidden}});
        const bool on_gpus = both.before.gpu_peak && both.after.gpu_peak;
        if (!on_gpus || both.before.peak || both.after.peak) {
            checks.push_back(compare_peaks(both, budget.tolerance));
        }
        if (on_gpus) {
            checks.push_back(compare_gpu_peaks(both, budget.tolerance));
        }
        // A job that is always brief has only its peak to compare.
        if (both.before.diagnosis.verdict != Verdict::TooShort || both.after.diagnosis.verdict != Verdict::TooShort) {
            checks.push_back(compare_growth(both, budget.tolerance));
        }
    }
    for (BudgetCheck& check : capture.run().complete ? std::span<BudgetCheck>{} : checks) {
        if (check.outcome == BudgetCheck::Within) {
            check.outcome = BudgetCheck::Unknown;
            check.summary =
                "The capture is still being recorded, or was cut off, so it lacks the rest of the job. So far: " +
                check.summary;
        }
    }
    return checks;
}

}  // namespace memtide::analysis
