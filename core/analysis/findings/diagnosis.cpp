#include "analysis/findings/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/cohorts.hpp"
#include "analysis/describe.hpp"
#include "analysis/findings/detectors.hpp"
#include "analysis/findings/process_limits.hpp"
#include "analysis/ledger.hpp"
#include "analysis/processes.hpp"
#include "analysis/steady_range.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

constexpr std::size_t fewest_readings = 4;

void find_growth(Evidence& evidence, Findings& findings) {
    if (evidence.scope().run().is_imported()) {
        return find_in_import(evidence, findings);
    }
    find_piled_up_children(evidence, findings);
    const HeapGrowth heap = judge_heap(evidence);
    if (heap.live) {
        find_leaks(evidence, *heap.live, findings);
    }
    if (heap.retained) {
        find_retention(evidence, *heap.retained, findings);
    }
    for (const auto find : {find_uncollected_cycles, find_shared_memory, find_copy_on_write, find_gpu_growth,
                            find_file_cache, find_threads, find_descriptors, find_unexplained}) {
        find(evidence, findings);
    }
    forecast_process_limits(evidence, findings);
}

/// Several causes fill the same RAM together.
std::optional<Forecast> nearest_limit(const Findings& findings) {
    std::optional<Forecast> nearest;
    std::optional<Forecast> memory;
    const auto together = [](Time one, Time other) {
        return one + other == Time{} ? Time{}
                                     : from_seconds(to_seconds(one) * to_seconds(other) / to_seconds(one + other));
    };
    for (const Finding& finding : findings) {
        if (const auto& own = finding.forecast; own && own->limit.kind <= LimitKind::Ram) {
            memory = memory ? Forecast{own->limit, own->from, together(memory->soonest, own->soonest),
                                       together(memory->latest, own->latest)}
                            : own;
        } else {
            nearest = sooner(nearest, own);
        }
    }
    return sooner(memory, nearest);
}

void explain_stability(const Evidence& evidence, Diagnosis& diagnosis) {
    const Series curve = evidence.has_ledger() ? add(evidence.ledger({Metric::Footprint}),
                                                     evidence.ledger({Metric::Files, Metric::Profiler}), -1)
                                               : evidence.footprint();
    const Trend trend = evidence.trend_of(curve, least_growth);
    // A line that leaks shows by itself, however noisy the whole is.
    const double threshold = evidence.scope().tracked().empty() ? trend.threshold : least_growth;
    diagnosis.explanation =
        fmt::format("Nothing keeps growing{} from {} to {}.",
                    evidence.scope().run().is_imported() ? " by " + size_of(threshold) + " or more" : "",
                    format_time(diagnosis.range.from), format_time(diagnosis.range.to));
    if (trend.shape == Shape::LevelledOff) {
        diagnosis.explanation += fmt::format(" Memory rose by {} and levelled off at {}, as a cache does.",
                                             size_of(trend.growth), format_time(trend.range.to));
    } else if (trend.shape == Shape::Step) {
        diagnosis.explanation += fmt::format(" Memory stepped up by {}, and stayed there.", size_of(trend.growth));
    } else if (trend.grows()) {
        diagnosis.creep_rate = trend.rate;
        diagnosis.explanation +=
            fmt::format(" It crept up by {}, which allocators do as they settle.", size_of(trend.growth));
    }
    diagnosis.detectable_growth = threshold;
    if (!evidence.scope().run().timed) {
        return;
    }
    diagnosis.detectable_rate = threshold / to_seconds(diagnosis.range.length());
    diagnosis.explanation += fmt::format(" {} of {} per second would have shown; a longer recording shows slower ones.",
                                         evidence.scope().tracked().empty() ? "A rise in the footprint" : "A leak",
                                         size_of(*diagnosis.detectable_rate));
}

std::vector<std::string> remarks_on(const Scope& scope, const Findings& findings) {
    std::vector<std::string> remarks;
    const TimeRange life = scope.lifetime();
    const Series swap = scope.whole_tree() ? scope.capture().series(Metric::TreeSwap, {}, life, 1000)
                                           : scope.process_series(Metric::Swap, life, 1000);
    if (const auto first = std::ranges::find_if(swap, [](const Point& point) { return point.max >= mib; });
        first != swap.end()) {
        remarks.push_back(
            fmt::format("The job began to swap at {}, and had up to {} there. From then on RSS understates it; the "
                        "footprint includes swap.",
                        format_time(first->time), format_bytes({highest_point(swap)->max})));
    }
    const std::vector<Request> requests = scope.capture().requests();
    const auto refused = std::ranges::find_if(requests, [&](const Request& request) {
        return request.refused && std::ranges::count(scope.images(), request.image, &Image::id) > 0;
    });
    // Runtimes ask for more than they expect to get, so a refusal only matters in a job that went on to fail.
    if (refused != requests.end() && scope.run().exit.code != 0 &&
        std::ranges::count(findings, FindingKind::OomKill, &Finding::kind) == 0) {
        const auto limit = limit_that_refused(scope.capture(), *refused);
        remarks.push_back(describe(scope.capture(), *refused) + (limit ? " It met " + describe(*limit) + "." : ""));
    }
    const std::vector<SegmentRow> left = segments_left_behind(scope);
    Bytes size;
    for (const SegmentRow& row : left) {
        size += row.segment.size;
    }
    if (size.count >= mib) {
        remarks.push_back(
            fmt::format("The job left {} of shared memory behind, which stays in RAM until it is deleted: {}{}.",
                        format_bytes(size), elide(left.front().segment.name, 80),
                        left.size() > 1 ? fmt::format(" and {} more", left.size() - 1) : ""));
    }
    return remarks;
}

/// An import may have those of a GPU only.
std::size_t readings_in(const Evidence& evidence) {
    std::size_t most = evidence.footprint().size();
    for (const Gpu& gpu : evidence.scope().run().is_imported() ? evidence.capture().gpus() : std::vector<Gpu>{}) {
        most = std::max({most, evidence.series(Metric::GpuUsed, gpu.id).size(),
                         evidence.scope().gpu_use(Metric::GpuProcessUsed, evidence.range(), 100, gpu.id).size()});
    }
    return most;
}

TimeRange range_for(const Scope& scope, std::optional<TimeRange> given) {
    const TimeRange life = scope.lifetime();
    const TimeRange range = given ? *given : working_range(scope);
    return {std::clamp(range.from, life.from, life.to), std::clamp(range.to, life.from, life.to)};
}

/// False if the range is too short to tell.
bool judge_growth(Evidence& evidence, Findings& findings) {
    const bool long_enough =
        evidence.range().length() >= shortest_judged_range && readings_in(evidence) >= fewest_readings;
    if (long_enough) {
        find_growth(evidence, findings);
    }
    return long_enough;
}

std::string describe_too_short(const Scope& cohort) {
    const std::vector<Process> processes = processes_of(cohort.images());
    const auto ranked = std::ranges::find_if(processes, [](const Process& each) { return each.rank.has_value(); });
    return fmt::format("{} ran too briefly to tell whether it grows, from {} to {}.",
                       ranked != processes.end() ? "Rank " + std::to_string(*ranked->rank) : "One of the captures",
                       format_time(cohort.lifetime().from), format_time(cohort.lifetime().to));
}

/// Turns the findings at hidden sites into remarks. True if one of them was growth.
bool drop_hidden(const Evidence& evidence, Diagnosis& diagnosis) {
    bool growth = false;
    std::erase_if(diagnosis.findings, [&](const Finding& finding) {
        if (finding.kind == FindingKind::OomKill || !finding.site || !evidence.is_hidden(*finding.site)) {
            return false;
        }
        growth = growth || finding.is_growth();
        diagnosis.remarks.push_back(fmt::format("Hidden, at {}: {}", describe(*finding.site), finding.headline));
        return true;
    });
    return growth;
}

}  // namespace

Diagnosis diagnose(const Scope& scope, std::optional<TimeRange> given, const Suppressions& hidden) {
    const std::vector<Scope> cohorts = cohorts_of(scope);
    const TimeRange range = range_for(given || cohorts.empty() ? scope : cohorts.front(), given);
    Evidence evidence(scope, range, hidden);
    Diagnosis diagnosis{.range = range,
                        .detectable_growth = least_growth,
                        .steps = evidence.pace().steps_in(range),
                        .mark_name = evidence.pace().mark_name()};
    Findings& findings = diagnosis.findings;
    bool long_enough = cohorts.empty() && judge_growth(evidence, findings);
    for (const Scope& cohort : cohorts) {
        Evidence own(cohort, range_for(cohort, given), hidden);
        Findings found;
        const bool judged = judge_growth(own, found);
        long_enough = long_enough || judged;
        if (const TimeRange life = cohort.lifetime(); !judged && (!given || life.overlaps(range))) {
            diagnosis.unjudged = describe_too_short(cohort);
        }
        std::ranges::move(found, std::back_inserter(findings));
    }
    if (!scope.run().is_imported()) {
        find_oom_kill(evidence, findings);
        find_survivors(evidence, findings);
    }
    // An import without times does not show how brief a rise was, and a short one is all rise and fall.
    if (!scope.run().is_imported() || (scope.run().timed && long_enough)) {
        find_spike(evidence, findings);
    }
    std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
        return std::tuple(finding.kind == FindingKind::OomKill, finding.is_growth(), finding.bytes);
    });
    // Memory that is hidden still fills the machine.
    diagnosis.forecast = nearest_limit(findings);
    diagnosis.remarks = scope.run().is_imported() ? remarks_on_import(evidence) : remarks_on(scope, findings);
    if (long_enough && diagnosis.unjudged) {
        diagnosis.remarks.push_back(*diagnosis.unjudged);
    }
    diagnosis.ranks = ranks_in(scope, range);
    diagnosis.odd_rank = odd_rank_of(scope, diagnosis.ranks, range);
    diagnosis.hides_growth = drop_hidden(evidence, diagnosis);

    if (const auto causes = std::ranges::count_if(findings, &Finding::is_growth); causes > 0) {
        diagnosis.verdict = Verdict::Growing;
        diagnosis.explanation = causes == 1 ? "One cause was found." : fmt::format("{} causes were found.", causes);
        diagnosis.explanation += causes > 1 && diagnosis.forecast ? " " + describe(*diagnosis.forecast) : "";
    } else if (diagnosis.hides_growth) {
        diagnosis.verdict = Verdict::Stable;
        diagnosis.explanation = "Nothing keeps growing, other than at hidden sites.";
    } else if (long_enough) {
        diagnosis.verdict = Verdict::Stable;
        explain_stability(evidence, diagnosis);
    } else if (scope.run().is_imported()) {
        diagnosis.explanation =
            fmt::format("It takes {} readings{} to tell growth from noise, and this range has {}{}.{}", fewest_readings,
                        scope.run().timed ? " over " + format_time(shortest_judged_range) : "", readings_in(evidence),
                        scope.run().timed ? " over " + format_time(range.length()) : "",
                        scope.tracked().size() > 1 ? " The sites show what changed." : "");
    } else if (range.length() >= shortest_judged_range) {
        diagnosis.explanation = "This range holds too few readings to tell growth from noise. Choose a longer one.";
    } else if (const RunInfo& run = scope.run(); run.exit.code > 0 && run.duration < 3 * shortest_judged_range) {
        diagnosis.explanation = fmt::format("The job {} after {}. Its output may say why.", describe_ending(run),
                                            format_time(run.duration));
    } else {
        diagnosis.explanation = fmt::format("It takes {} after warm-up to tell growth from noise, and this has {}{}",
                                            format_time(shortest_judged_range), format_time(range.length()),
                                            run.complete ? ". Record for longer." : " so far.");
    }
    return diagnosis;
}

}  // namespace memtide::analysis
