#include "analysis/findings/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/describe.hpp"
#include "analysis/findings/detectors.hpp"
#include "analysis/ledger.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

constexpr Time shortest_range = std::chrono::seconds(3);

void find_growth(Evidence& evidence, Findings& findings) {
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
    const Trend trend = find_trend(curve, least_growth);
    // A line that leaks shows by itself, however noisy the whole is.
    const double threshold = evidence.scope().tracked().empty() ? trend.threshold : least_growth;
    diagnosis.detectable_rate = threshold / to_seconds(diagnosis.range.length());
    diagnosis.explanation = fmt::format("Nothing keeps growing from {} to {}.", format_time(diagnosis.range.from),
                                        format_time(diagnosis.range.to));
    if (trend.shape == Shape::LevelledOff) {
        diagnosis.explanation += fmt::format(" Memory rose by {} and levelled off at {}, as a cache does.",
                                             size_of(trend.growth), format_time(trend.range.to));
    } else if (trend.shape == Shape::Step) {
        diagnosis.explanation += fmt::format(" Memory stepped up by {}, and stayed there.", size_of(trend.growth));
    } else if (trend.grows()) {
        diagnosis.explanation +=
            fmt::format(" It crept up by {}, which allocators do as they settle.", size_of(trend.growth));
    }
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
        remarks.push_back(describe(scope.capture(), *refused));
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

Diagnosis diagnose(const Scope& scope, TimeRange range, const Suppressions& hidden) {
    const TimeRange life = scope.lifetime();
    range = {std::clamp(range.from, life.from, life.to), std::clamp(range.to, life.from, life.to)};
    Evidence evidence(scope, range, hidden);
    constexpr std::size_t fewest_readings = 4;
    const bool long_enough = range.length() >= shortest_range && evidence.footprint().size() >= fewest_readings;
    Diagnosis diagnosis{
        .range = range, .steps = evidence.pace().steps_in(range), .mark_name = evidence.pace().mark_name()};
    Findings& findings = diagnosis.findings;
    if (long_enough) {
        find_growth(evidence, findings);
    }
    for (const auto find : {find_oom_kill, find_survivors, find_spike}) {
        find(evidence, findings);
    }
    std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
        return std::tuple(finding.kind == FindingKind::OomKill, finding.is_growth(), finding.bytes);
    });
    // Memory that is hidden still fills the machine.
    diagnosis.forecast = nearest_limit(findings);
    diagnosis.remarks = remarks_on(scope, findings);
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
    } else if (range.length() >= shortest_range) {
        diagnosis.explanation = "This range holds too few readings to tell growth from noise. Choose a longer one.";
    } else if (const RunInfo& run = scope.run(); run.exit.code > 0 && run.duration < 3 * shortest_range) {
        diagnosis.explanation = fmt::format("The job {} after {}. Its output may say why.", describe_ending(run),
                                            format_time(run.duration));
    } else {
        diagnosis.explanation = fmt::format("It takes {} after warm-up to tell growth from noise, and this has {}{}",
                                            format_time(shortest_range), format_time(range.length()),
                                            run.complete ? ". Record for longer." : " so far.");
    }
    return diagnosis;
}

}  // namespace memtide::analysis
