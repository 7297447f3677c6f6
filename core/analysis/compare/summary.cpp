#include "analysis/compare/summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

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
                               "spike",
                               "file cache"};
    static_assert(names.size() == static_cast<std::size_t>(FindingKind::FileCache) + 1);
    const bool placed = finding.site && finding.kind != FindingKind::OomKill;
    return fmt::format("the {}{}{}", names.at(static_cast<std::size_t>(finding.kind)),
                       placed ? " at " + elide(short_place(finding.site->place), 60) : "",
                       finding.holder ? " (in `" + elide(finding.holder->row.holder.expression, 60) + "`)" : "");
}

/// By step where both runs have steps, since a job that merely got faster leaks more each second.
std::string describe_fate(const Finding& before, const Finding& after) {
    const bool by_step = before.byte_rates.per_step && after.byte_rates.per_step;
    const auto earlier = by_step ? before.byte_rates.per_step : before.byte_rates.per_second;
    const auto later = by_step ? after.byte_rates.per_step : after.byte_rates.per_second;
    if (!earlier || !later || std::max(*earlier, *later) < 1.3 * std::min(*earlier, *later)) {
        return "is still there";
    }
    return fmt::format("{} from {} to {} per {}", *later < *earlier ? "slowed" : "sped up",
                       format_bytes({std::llround(*earlier)}), format_bytes({std::llround(*later)}),
                       by_step ? "step" : "second");
}

std::vector<const Finding*> causes_in(const ComparedRun& run) {
    std::vector<const Finding*> causes;
    for (const Finding& finding : run.diagnosis.findings) {
        if (finding.is_growth()) {
            causes.push_back(&finding);
        }
    }
    return causes;
}

/// A run that is shorter, or has no stacks, may only have missed it.
bool would_show(const Finding& cause, const ComparedRun& run) {
    const Diagnosis& diagnosis = run.diagnosis;
    const auto rate = cause.byte_rates.per_second;
    return cause.kind == FindingKind::OomKill ||
           (diagnosis.verdict != Verdict::TooShort &&
            (!rate || cause.count_rates.per_second || *rate >= diagnosis.detectable_rate.value_or(0)));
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

}  // namespace

std::string summarise(const ComparedRun& before, const ComparedRun& after, const SameSite& same_site) {
    std::vector<std::string> clauses;
    std::vector<const Finding*> fresh = causes_in(after);
    for (const Finding* cause : causes_in(before)) {
        const auto again = std::ranges::find_if(fresh, [&](const Finding* other) {
            const bool by_site = cause->kind == FindingKind::Leak && cause->site && other->site;
            return other->kind == cause->kind && (!by_site || same_site(*cause, *other));
        });
        if (again != fresh.end()) {
            clauses.push_back(subject_of((*again)->site ? **again : *cause) + " " + describe_fate(*cause, **again));
            fresh.erase(again);
        } else if (would_show(*cause, after)) {
            clauses.push_back(subject_of(*cause) + (after.diagnosis.hides_growth ? " is gone or hidden" : " is gone"));
        } else {
            clauses.push_back("the later run is too short to show " + subject_of(*cause));
        }
    }
    // What is new comes first, so that it is never cut off.
    auto place = clauses.begin();
    for (const Finding* cause : fresh) {
        place =
            1 + clauses.insert(place, would_show(*cause, before)
                                          ? subject_of(*cause) +
                                                (before.diagnosis.hides_growth ? " is new or was hidden" : " is new")
                                          : "the earlier run is too short to show " + subject_of(*cause));
    }
    constexpr std::size_t most_clauses = 3;
    if (clauses.size() > most_clauses) {
        const std::size_t more = clauses.size() - most_clauses + 1;
        clauses.resize(most_clauses - 1);
        clauses.push_back(fmt::format("see the findings for {} more causes", more));
    }
    if (clauses.empty()) {
        const bool early = before.diagnosis.verdict == Verdict::TooShort;
        const bool late = after.diagnosis.verdict == Verdict::TooShort;
        const bool hidden = before.diagnosis.hides_growth || after.diagnosis.hides_growth;
        clauses.push_back(
            !early && !late ? (hidden ? "neither run grows, other than at hidden sites" : "neither run grows")
            : early && late ? "both runs are too short to show growth"
                            : fmt::format("the {} run is too short to show growth", early ? "earlier" : "later"));
    }
    clauses.push_back(describe_peaks(before.peak, after.peak));
    std::string sentence = fmt::format("{}.", fmt::join(clauses, "; "));
    sentence.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(sentence.front())));
    return sentence;
}

}  // namespace memtide::analysis
