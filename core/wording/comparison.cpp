#include "wording/comparison.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::wording {
namespace {

using analysis::Diagnosis;
using analysis::Finding;
using analysis::FindingKind;

std::string subject_of(const Finding& finding) {
    constexpr std::array names{"leak",
                               "pile-up of uncollected cycles",
                               "growth of shared memory",
                               "copying after fork",
                               "allocator retention",
                               "pile-up of threads",
                               "descriptor leak",
                               "pile-up of child processes",
                               "growth of GPU memory",
                               "unexplained growth",
                               "out-of-memory kill",
                               "out-of-memory error on a GPU",
                               "filling",
                               "buildup",
                               "spike",
                               "file cache"};
    static_assert(names.size() == static_cast<std::size_t>(FindingKind::FileCache) + 1);
    const bool placed = finding.site && !finding.is_failure();
    return fmt::format("the {}{}{}", names.at(static_cast<std::size_t>(finding.kind)),
                       placed ? " at " + elide(analysis::short_place(finding.site->place), 60) : "",
                       finding.holder ? " (in `" + elide(finding.holder->row.holder.expression, 60) + "`)" : "");
}

/// By step where both runs have steps, since a job that merely got faster leaks more each second.
std::string describe_fate(const Finding& before, const Finding& after) {
    const bool by_step =
        before.byte_rates.per_step && after.byte_rates.per_step && analysis::are_same_steps(before.loop, after.loop);
    const auto earlier = by_step ? before.byte_rates.per_step : before.byte_rates.per_second;
    const auto later = by_step ? after.byte_rates.per_step : after.byte_rates.per_second;
    if (!earlier || !later || std::max(*earlier, *later) < 1.3 * std::min(*earlier, *later)) {
        return "is still there";
    }
    return fmt::format("{} from {} to {} per {}", *later < *earlier ? "slowed" : "sped up",
                       format_bytes({std::llround(*earlier)}), format_bytes({std::llround(*later)}),
                       !by_step     ? "second"
                       : after.loop ? analysis::name_of_step(*after.loop)
                                    : "step");
}

std::string describe_change(const analysis::CauseChange& change, const Diagnosis& before, const Diagnosis& after) {
    if (change.before && change.after) {
        const Finding& earlier = before.findings[*change.before];
        const Finding& later = after.findings[*change.after];
        return subject_of(later.site ? later : earlier) + " " + describe_fate(earlier, later);
    }
    const std::string subject =
        subject_of(change.before ? before.findings[*change.before] : after.findings[*change.after]);
    if (!change.is_certain) {
        return fmt::format("the {} run is too short to show {}", change.before ? "later" : "earlier", subject);
    }
    return subject + (change.before ? (after.hides_growth ? " is gone or hidden" : " is gone")
                                    : (before.hides_growth ? " is new or was hidden" : " is new"));
}

std::string describe_peaks(std::optional<Bytes> before, std::optional<Bytes> after) {
    if (!before || !after || before->count <= 0) {
        return "the peaks cannot be compared";
    }
    const double ratio = static_cast<double>(after->count) / static_cast<double>(before->count);
    if (std::abs(ratio - 1) < 0.03) {
        return "peak is about the same";
    }
    return ratio >= 2
               ? fmt::format("peak is {:.1f} times as high", ratio)
               : fmt::format("peak {} {:.0f}%", ratio < 1 ? "fell" : "rose", std::min(99.0, 100 * std::abs(ratio - 1)));
}

/// Where a cause has been named, its holder says the same.
std::string name_variable(const analysis::Comparison& comparison) {
    const auto change = analysis::growth_between(comparison.before.peak, comparison.after.peak);
    if (!change || comparison.variables.empty() || !comparison.causes.empty() ||
        std::abs(change->count) < comparison.before.peak->count / 30) {
        return "";
    }
    const analysis::VariableChange& most = comparison.variables.front();
    const bool explains =
        static_cast<double>((most.after - most.before).count) / static_cast<double>(change->count) > 0.3;
    return explains ? fmt::format(", as `{}` went from {} to {}", elide(most.expression, 60), format_bytes(most.before),
                                  format_bytes(most.after))
                    : "";
}

std::string summarise_moments(const analysis::Comparison& comparison) {
    const auto change =
        analysis::growth_between(comparison.before.balance.footprint, comparison.after.balance.footprint);
    const std::string span =
        fmt::format("From {} to {}", format_time(comparison.before.at), format_time(comparison.after.at));
    if (!change) {
        return span + " the footprint is not known.";
    }
    const bool has_line = !comparison.sites.empty() && analysis::is_significant(comparison.sites.front().tally);
    return fmt::format("{} the footprint {} by {}{}.", span, change->count < 0 ? "fell" : "rose",
                       format_bytes({std::abs(change->count)}),
                       has_line
                           ? fmt::format("; the largest change is {} at {}",
                                         format_growth(comparison.sites.front().tally.by(analysis::SortBy::Growth)),
                                         elide(analysis::short_place(comparison.sites.front().place), 60))
                           : "");
}

}  // namespace

Headline headline_of(const analysis::Comparison& comparison) {
    using enum Headline::Tone;
    const analysis::Diagnosis& before = comparison.before.diagnosis;
    const analysis::Diagnosis& after = comparison.after.diagnosis;
    if (comparison.is_one_run) {
        const auto change =
            analysis::growth_between(comparison.before.balance.footprint, comparison.after.balance.footprint);
        return {"Change", change ? format_growth(*change) : "Not known"};
    }
    std::string figure = comparison.causes.empty() ? describe_peaks(comparison.before.peak, comparison.after.peak)
                                                   : describe_change(comparison.causes.front(), before, after);
    figure.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(figure.front())));
    const bool grew = before.verdict == analysis::Verdict::Growing;
    const bool is_certain = std::ranges::all_of(comparison.causes, &analysis::CauseChange::is_certain);
    if (after.verdict == analysis::Verdict::Growing) {
        return {grew ? "Still grows" : "Grows", figure, Warning};
    }
    if (const Headline own = headline_of(after); own.tone == Failure) {
        return {own.word, figure, Failure};
    }
    return grew && is_certain && after.verdict == analysis::Verdict::Stable ? Headline{"Fixed", figure, Good}
                                                                            : Headline{"Compared", figure};
}

std::string summarise(const analysis::Comparison& comparison) {
    if (comparison.is_one_run) {
        return summarise_moments(comparison);
    }
    const analysis::ComparedRun& before = comparison.before;
    const analysis::ComparedRun& after = comparison.after;
    std::vector<std::string> clauses;
    for (const analysis::CauseChange& change : comparison.causes) {
        clauses.push_back(describe_change(change, before.diagnosis, after.diagnosis));
    }
    constexpr std::size_t most_clauses = 3;
    if (clauses.size() > most_clauses) {
        const std::size_t more = clauses.size() - most_clauses + 1;
        clauses.resize(most_clauses - 1);
        clauses.push_back(fmt::format("see the findings for {} more causes", more));
    }
    if (clauses.empty()) {
        const bool early = before.diagnosis.is_undecided();
        const bool late = after.diagnosis.is_undecided();
        const bool hidden = before.diagnosis.hides_growth || after.diagnosis.hides_growth;
        clauses.push_back(
            !early && !late ? (hidden ? "neither run grows, other than at hidden sites" : "neither run grows")
            : early && late ? "both runs are too short to show growth"
                            : fmt::format("the {} run is too short to show growth", early ? "earlier" : "later"));
    }
    clauses.push_back(describe_peaks(before.peak, after.peak) + name_variable(comparison));
    std::string sentence = fmt::format("{}.", fmt::join(clauses, "; "));
    sentence.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(sentence.front())));
    return sentence;
}

}  // namespace memtide::wording
