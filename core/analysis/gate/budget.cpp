#include "analysis/gate/budget.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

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

BudgetCheck check_peak(const store::CaptureReader& capture, const Budget& budget) {
    const Report report =
        make_report(capture, {.at_peak = true, .top = most_culprits, .filter = {.hidden = budget.hidden}});
    PeakCheck facts{capture.device().is_gpu ? "on the GPU" : report.run.measure};
    for (const Site& site : report.table.sites) {
        if (report.peak > budget.peak && site.sizes.live.count >= report.peak->count / 50) {
            facts.sites.push_back({site.place, site.source.value_or(""), site.sizes.live});
        }
    }
    const Scope scope(capture);
    for (const VariableRow& row :
         report.peak > budget.peak ? variables_near(scope, report.query.range.to).rows : std::vector<VariableRow>{}) {
        if (facts.variables.size() < most_culprits && row.variable.bytes.count >= report.peak->count / 50) {
            facts.variables.push_back(
                {row.variable.path(), row.variable.expression, row.variable.type, {}, row.variable.bytes});
        }
    }
    return {.name = "peak",
            .facts = facts,
            .outcome = report.peak ? outcome_of(report.peak > budget.peak) : BudgetCheck::Unknown,
            .measured = report.peak ? std::optional(static_cast<double>(report.peak->count)) : std::nullopt,
            .limit = static_cast<double>(budget.peak->count)};
}

void check_rate(const GrowthLimit& limit, GrowthCheck& facts, BudgetCheck& check) {
    const Diagnosis& diagnosis = facts.diagnosis;
    const double seconds = limit.per ? to_seconds(*limit.per) : to_seconds(diagnosis.range.length()) / *diagnosis.steps;
    const double scale = limit.per ? seconds : 1;
    const auto allowed = static_cast<double>(limit.bytes.count);
    const double detectable = diagnosis.detectable_growth / to_seconds(diagnosis.range.length()) * seconds;
    facts.bytes = fastest(diagnosis, !limit.per) * scale;
    check.measured = facts.bytes / scale;
    check.limit = allowed / scale;
    check.outcome = outcome_of(facts.bytes > allowed);
    if (facts.bytes <= allowed && detectable > allowed) {
        facts.gap = GrowthCheck::Gap::BelowDetectable;
        facts.bytes = detectable;
    } else if (diagnosis.footprint.grows() && diagnosis.footprint.rate * seconds > allowed) {
        facts.gap = GrowthCheck::Gap::Creeping;
        facts.bytes = diagnosis.footprint.rate * seconds;
        check.measured = facts.bytes / scale;
    }
}

BudgetCheck check_growth(Diagnosis diagnosis, const std::optional<GrowthLimit>& limit) {
    using enum GrowthCheck::Gap;
    GrowthCheck facts{std::move(diagnosis), limit};
    BudgetCheck check{.name = "growth", .outcome = outcome_of(facts.diagnosis.verdict == Verdict::Growing)};
    if (facts.diagnosis.is_undecided()) {
        facts.gap = Undecided;
    } else if (limit && (limit->per ? !facts.diagnosis.run.timed : !facts.diagnosis.steps)) {
        facts.gap = limit->per ? NoTimes : NoSteps;
    } else if (limit) {
        check_rate(*limit, facts, check);
    }
    if (facts.gap == None && check.outcome == BudgetCheck::Within && facts.diagnosis.unjudged) {
        facts.gap = UnjudgedCapture;
    }
    check.outcome = facts.gap == None ? check.outcome : BudgetCheck::Unknown;
    check.facts = std::move(facts);
    return check;
}

BudgetCheck compare_sizes(std::string_view name, PeakCheck facts, Bytes after, const Comparison& both,
                          double tolerance) {
    const auto base = static_cast<double>(facts.baseline->count);
    BudgetCheck check{.name = name,
                      .measured = static_cast<double>(after.count),
                      .limit = base + std::max(base * tolerance, least_regression)};
    check.outcome = outcome_of(check.measured > check.limit);
    for (const SiteChange& site : both.sites) {
        if (check.outcome == BudgetCheck::Over && facts.sites.size() < most_culprits && is_significant(site.tally) &&
            site.tally.by(SortBy::Growth).count > (after - *facts.baseline).count / 20) {
            facts.sites.push_back({site.place, site.source, {site.tally.after.bytes}, Bytes{site.tally.before.bytes}});
        }
    }
    for (const VariableChange& change : both.variables) {
        if (check.outcome == BudgetCheck::Over && facts.variables.size() < most_culprits &&
            (change.after - change.before).count > (after - *facts.baseline).count / 20) {
            facts.variables.push_back(change);
        }
    }
    check.facts = std::move(facts);
    return check;
}

BudgetCheck compare_peaks(const Comparison& both, double tolerance) {
    if (!both.before.peak || !both.after.peak || both.before.run.measure != both.after.run.measure) {
        return {.name = "baseline_peak", .outcome = BudgetCheck::Unknown};
    }
    return compare_sizes("baseline_peak", {.baseline = both.before.peak}, *both.after.peak, both, tolerance);
}

/// By step where both have steps, since a job that merely got faster leaks more each second.
BudgetCheck compare_growth(const Comparison& both, double tolerance) {
    const Diagnosis& before = both.before.diagnosis;
    const Diagnosis& after = both.after.diagnosis;
    const bool by_step = before.steps && after.steps && are_same_steps(before.loop, after.loop);
    BudgetCheck check{
        .name = "baseline_growth", .facts = BaselineGrowthCheck{both, by_step}, .outcome = BudgetCheck::Unknown};
    if (after.is_undecided()) {
        return check;
    }
    const auto is_new = [&](const Finding& finding) {
        return finding.is_growth() && std::ranges::count(before.findings, finding.kind, &Finding::kind) == 0;
    };
    check.measured = fastest(after, by_step);
    check.limit = fastest(before, by_step) * (1 + tolerance);
    check.outcome = outcome_of(check.measured > check.limit || std::ranges::any_of(after.findings, is_new));
    return check;
}

/// A job that ran out of memory needed more than it got, and the capture cannot show how much more.
BudgetCheck::Cutoff cutoff_of(const Diagnosis& diagnosis) {
    using enum BudgetCheck::Cutoff;
    if (diagnosis.run.exit.oom == true || std::ranges::any_of(diagnosis.findings, &Finding::is_failure)) {
        return OutOfMemory;
    }
    return diagnosis.run.complete ? None : OfCapture;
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
    const Diagnosis diagnosis = make_diagnosis(capture, {.filter = {.hidden = budget.hidden}});
    std::vector<BudgetCheck> checks;
    if (budget.peak) {
        checks.push_back(check_peak(capture, budget));
    }
    if (budget.growth || (!budget.peak && budget.baseline == nullptr)) {
        checks.push_back(check_growth(diagnosis, budget.growth));
    }
    if (budget.baseline != nullptr) {
        const auto compare_on = [&](Device device) {
            return compare(budget.baseline->on(device), capture.on(device),
                           {.at_peak = true, .top = 100, .filter = {.hidden = budget.hidden}});
        };
        const Comparison both = compare_on(Device::host());
        const bool on_gpus = both.before.gpu_peak && both.after.gpu_peak;
        if (!on_gpus || (!capture.device().is_gpu && (both.before.peak || both.after.peak))) {
            checks.push_back(compare_peaks(both, budget.tolerance));
        }
        if (on_gpus) {
            // A snapshot that was imported into format 4 has the blocks of its GPU in the host's tables.
            const bool are_apart = budget.baseline->has_gpu_blocks() || capture.has_gpu_blocks();
            checks.push_back(compare_sizes("baseline_gpu_peak", {.on_gpu = true, .baseline = both.before.gpu_peak},
                                           *both.after.gpu_peak, are_apart ? compare_on(Device::gpus()) : both,
                                           budget.tolerance));
        }
        // A job that is always brief has only its peak to compare.
        if (both.before.diagnosis.verdict != Verdict::TooShort || both.after.diagnosis.verdict != Verdict::TooShort) {
            checks.push_back(compare_growth(both, budget.tolerance));
        }
    }
    const BudgetCheck::Cutoff cutoff = cutoff_of(diagnosis);
    for (BudgetCheck& check : checks) {
        if (check.outcome == BudgetCheck::Within && cutoff != BudgetCheck::Cutoff::None) {
            check.outcome = BudgetCheck::Unknown;
            check.cutoff = cutoff;
        }
    }
    return checks;
}

}  // namespace memtide::analysis
