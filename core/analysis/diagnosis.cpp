#include "analysis/diagnosis.hpp"

#include <algorithm>

#include "analysis/attribution/attribution.hpp"
#include "analysis/queries/concurrent_recordings.hpp"
#include "analysis/queries/default_range.hpp"

namespace memtide::analysis {
namespace {

/// A log may have those of a GPU only.
std::size_t readings_in(const DetectorContext& context) {
    std::size_t most = context.footprint().size();
    if (context.scope().device().is_gpu) {
        return most;
    }
    for (const Gpu& gpu : most < fewest_judged_readings ? context.capture().gpus() : std::vector<Gpu>{}) {
        most = std::max({most, context.series(Metric::GpuUsed, gpu.id).size(),
                         context.scope().gpu_use(Metric::GpuProcessUsed, context.range(), 100, gpu.id).size()});
    }
    return most;
}

TimeRange range_for(const Scope& scope, std::optional<TimeRange> given) {
    const TimeRange life = scope.lifetime();
    const TimeRange range = given ? *given : default_range(scope);
    return {std::clamp(range.from, life.from, life.to), std::clamp(range.to, life.from, life.to)};
}

/// The same processes on one device, which has a range of its own.
struct View {
    View(const Scope& asked, Device device, std::optional<TimeRange> given, const Suppressions& hidden)
        : capture(asked.capture().on(device)),
          scope(capture, asked.pids()),
          context(scope, range_for(scope, given), hidden) {}

    store::CaptureReader capture;
    Scope scope;
    DetectorContext context;
};

/// False if the range is too short to tell.
bool judge_growth(const DetectorContext& context, Diagnosis& diagnosis) {
    if (context.range().length() < shortest_judged_range || readings_in(context) < fewest_judged_readings) {
        return false;
    }
    Attribution attribution =
        context.scope().device().is_gpu ? attribute_gpu_growth(context) : attribute_growth(context);
    std::ranges::move(attribution.findings, std::back_inserter(diagnosis.findings));
    for (Doubt& doubt : attribution.doubts) {
        if ((!doubt.site || !context.is_hidden(*doubt.site)) &&
            (!diagnosis.doubt || doubt.bytes > diagnosis.doubt->bytes)) {
            diagnosis.doubt = std::move(doubt);
        }
    }
    return true;
}

/// Captures that were merged but did not run at the same time are judged one group at a time.
bool judge_each_recording(const DetectorContext& context, std::optional<TimeRange> given, const Suppressions& hidden,
                          Diagnosis& diagnosis) {
    const std::vector<Scope> recordings = concurrent_recordings(context.scope());
    bool any = recordings.empty() && judge_growth(context, diagnosis);
    for (const Scope& recording : recordings) {
        const bool judged = judge_growth(DetectorContext(recording, range_for(recording, given), hidden), diagnosis);
        any = any || judged;
        if (const TimeRange life = recording.lifetime(); !judged && (!given || life.overlaps(context.range()))) {
            const std::vector<Process> processes = processes_of(recording.images());
            const auto ranked = std::ranges::find_if(processes, [](const auto& each) { return each.rank.has_value(); });
            diagnosis.unjudged = {ranked != processes.end() ? ranked->rank : std::nullopt, life};
        }
    }
    return any;
}

/// Ranks that ran at different times may have too little in common for their lines to be set against each other.
void name_site_of_odd_rank(Diagnosis& diagnosis) {
    auto& odd = diagnosis.odd_rank;
    if (!odd || odd->site) {
        return;
    }
    const std::vector<Pid>& pids = std::ranges::find(diagnosis.ranks, odd->rank, &RankRow::rank)->pids;
    const auto own = std::ranges::find_if(diagnosis.findings, [&](const Finding& finding) {
        return finding.is_growth() && finding.site && finding.on_gpu == odd->on_gpu && !finding.processes.empty() &&
               std::ranges::all_of(finding.processes,
                                   [&](const ProcessShare& each) { return std::ranges::count(pids, each.pid) > 0; });
    });
    odd->site = own != diagnosis.findings.end() ? std::optional(own->site->place) : std::nullopt;
}

void hide_findings(const DetectorContext& context, Diagnosis& diagnosis) {
    std::erase_if(diagnosis.findings, [&](const Finding& finding) {
        if (finding.is_failure() || !finding.site || !context.is_hidden(*finding.site)) {
            return false;
        }
        diagnosis.hides_growth = diagnosis.hides_growth || finding.is_growth();
        diagnosis.remarks.emplace_back(finding);
        return true;
    });
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    return std::array{"growing", "stable", "too_short", "unclear"}.at(static_cast<std::size_t>(verdict));
}

std::optional<double> Diagnosis::detectable_rate() const {
    return verdict == Verdict::Stable && run.timed && !hides_growth
               ? std::optional(detectable_growth / to_seconds(std::max(range.length(), Time{1})))
               : std::nullopt;
}

Rates Diagnosis::growth_rates(bool on_gpus) const {
    std::vector<const Finding*> causes;
    for (const Finding& each : findings) {
        if (each.is_growth() && each.on_gpu == on_gpus) {
            causes.push_back(&each);
        }
    }
    Rates fastest;
    for (const auto rate : {&Rates::per_second, &Rates::per_step, &Rates::per_mark}) {
        for (const Finding* one : causes) {
            std::optional<double> sum;
            for (const Finding* other : causes) {
                if (other->byte_rates.*rate && other->range.touches(one->range)) {
                    sum = sum.value_or(0) + *(other->byte_rates.*rate);
                }
            }
            fastest.*rate = std::max(fastest.*rate, sum);
        }
    }
    // Each cause may have a loop of its own, and then their steps do not add up.
    if (loop || !steps) {
        fastest.per_step = steps && fastest.per_second
                               ? std::optional(*fastest.per_second * to_seconds(range.length()) / *steps)
                               : std::nullopt;
    }
    return fastest;
}

Diagnosis diagnose(const Scope& asked, std::optional<TimeRange> given, const Suppressions& hidden) {
    const View host(asked, Device::host(), given, hidden);
    const auto gpus =
        asked.capture().has_gpu_blocks() ? std::make_unique<View>(asked, Device::gpus(), given, hidden) : nullptr;
    const DetectorContext& context = gpus && asked.device().is_gpu ? gpus->context : host.context;
    const Scope& scope = context.scope();
    Diagnosis diagnosis{.run = scope.run(),
                        .is_live = is_being_recorded(scope.run()),
                        .has_stacks = scope.tracked().size() > 1,
                        .range = context.range(),
                        .readings = readings_in(context),
                        .detectable_growth = least_growth,
                        .steps = context.pace().steps_in(context.range()),
                        .mark_name = context.pace().mark_name()};
    if (const Loop* loop = context.pace().loop_through(context.range())) {
        diagnosis.steps = context.pace().passes_in(*loop, context.range());
        diagnosis.loop = diagnosis.steps ? std::optional<LoopPlace>(*loop) : std::nullopt;
    }
    Findings& findings = diagnosis.findings;
    bool long_enough =
        (!gpus || !host.context.footprint().empty()) && judge_each_recording(host.context, given, hidden, diagnosis);
    attribute_events(host.context, long_enough, findings);
    if (gpus) {
        long_enough = judge_each_recording(gpus->context, given, hidden, diagnosis) || long_enough;
        attribute_gpu_error(gpus->context, findings);
    }
    for (Finding& finding : findings) {
        attribute_to_loop(gpus && finding.on_gpu ? gpus->context : host.context, finding);
    }
    std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
        return std::tuple(finding.is_failure(), finding.is_growth(), finding.kind < FindingKind::Spike, finding.bytes);
    });
    // Memory that is hidden still fills the machine.
    diagnosis.forecast = nearest_limit(findings);
    diagnosis.remarks = remarks_on(host.context, findings);
    if (long_enough && diagnosis.unjudged) {
        diagnosis.remarks.emplace_back(*diagnosis.unjudged);
    }
    diagnosis.ranks = ranks_in(host.scope, host.context.range());
    diagnosis.odd_rank = odd_rank_of(host.scope, diagnosis.ranks, host.context.range());
    name_site_of_odd_rank(diagnosis);
    hide_findings(context, diagnosis);

    diagnosis.verdict = std::ranges::any_of(findings, &Finding::is_growth) ? Verdict::Growing
                        : !long_enough                                     ? Verdict::TooShort
                        : diagnosis.doubt                                  ? Verdict::Unclear
                                                                           : Verdict::Stable;
    if (diagnosis.verdict == Verdict::Stable) {
        diagnosis.footprint = context.trend_of(
            scope.device().is_gpu ? points_in(scope.tracked(), context.range()) : Points(context.own_footprint()),
            least_growth);
        // Every line has been cleared, so what they add up to is a row of loads, however even it looks.
        const Points tracked = points_around(scope.tracked(), diagnosis.footprint.range);
        if (diagnosis.footprint.shape > Shape::LevelledOff && tracked.size() > 1 &&
            static_cast<double>(tracked.back().value - tracked.front().value) > diagnosis.footprint.growth / 2) {
            diagnosis.footprint.shape = Shape::Load;
        }
        // A line that leaks shows by itself, however noisy the whole is.
        diagnosis.detectable_growth = diagnosis.has_stacks ? least_growth : diagnosis.footprint.threshold;
    }
    return diagnosis;
}

}  // namespace memtide::analysis
