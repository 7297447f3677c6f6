#include "analysis/compare/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/compare/code_match.hpp"
#include "analysis/compare/differences.hpp"
#include "analysis/queries/describe.hpp"
#include "model/component.hpp"
#include "model/quantities.hpp"

namespace memtide::analysis {
namespace {

std::optional<double> rate_of(const Report& steady, const Diagnosis& diagnosis) {
    const std::optional<double> rate = diagnosis.growth_rates(steady.after.device.is_gpu).per_second;
    const auto growth = growth_between(steady.before.footprint, steady.after.footprint);
    if (rate || !growth || diagnosis.verdict == Verdict::TooShort || steady.query.is_moment() || !steady.run.timed) {
        return rate;
    }
    return static_cast<double>(growth->count) / to_seconds(steady.query.range.length());
}

/// One run, with its code and what was live in it at the moment compared.
struct Side {
    Side(const store::CaptureReader& capture, std::optional<Time> at, const CompareRequest& request,
         Amount Tally::* column)
        : scope(capture), code{capture.frames(), capture.frame_sources()} {
        const ReportRequest whole{.top = 0, .filter = {.hidden = request.filter.hidden}};
        const Report steady = make_report(capture, whole);
        const Time time = request.at_peak
                              ? moment_of_peak(scope)
                              : std::clamp(at.value_or(steady.query.range.to), Time{}, scope.run().duration);
        run = {.run = scope.run(), .peak = steady.peak, .diagnosis = make_diagnosis(capture, whole)};
        run.bytes_per_second = rate_of(steady, run.diagnosis);
        run.has_stacks = !scope.tracked().empty();
        for (const GpuSummary& gpu : steady.gpus) {
            // A whole device's figure includes other jobs, but is all that nvidia-smi may give.
            run.gpu_peak = std::max(run.gpu_peak, gpu.job_peak || !run.run.is_imported() ? gpu.job_peak : gpu.peak);
        }
        take_at(time, request, column);
    }

    void take_at(Time time, const CompareRequest& request, Amount Tally::* column) {
        const auto from = column == &Tally::before ? request.before_from : request.after_from;
        const TimeRange range{std::clamp(from.value_or(time), Time{}, time), time};
        run.at = time;
        run.balance = balance_at(scope, time, request.at_peak ? run.peak : std::nullopt);
        if (from) {
            const Balance start = balance_at(scope, range.from);
            run.balance.footprint = growth_between(start.footprint, run.balance.footprint);
            for (const Category category : categories_of(scope.device())) {
                run.balance.categories[category] =
                    growth_between(start.categories[category], run.balance.categories[category]);
            }
        }
        live = tally_stacks(scope, {.range = range, .filter = request.filter});
        for (Tally& tally : live.tallies) {
            const Amount start = from ? tally.before : Amount{};
            const Amount end = std::exchange(tally, {}).after;
            // The blocks that were live at both ends are the same samples, and add no error.
            tally.*
                column = {end.bytes - start.bytes, end.blocks - start.blocks, std::abs(end.variance - start.variance)};
        }
    }

    std::string identity_of(std::size_t frame, GroupBy group_by) const {
        const Frame& place = code.frames[frame];
        switch (group_by) {
            case GroupBy::Function:
                return fmt::format("{} {}", keys[frame].unit, place.function);
            case GroupBy::File:
                return std::to_string(keys[frame].unit);
            case GroupBy::Library:
                return place.language == Language::Native ? unversioned_name(place.library) : library_of(place);
            default:
                return std::to_string(keys[frame].line);
        }
    }

    std::optional<int> line_key_of(const Finding& finding) const {
        const auto found = finding.site ? std::ranges::find(code.frames, finding.site->place) : code.frames.end();
        return found == code.frames.end()
                   ? std::nullopt
                   : std::optional(keys[static_cast<std::size_t>(found - code.frames.begin())].line);
    }

    Scope scope;
    Code code;
    std::vector<CodeKey> keys;
    ComparedRun run;
    StackTallies live;
};

std::vector<SiteChange> site_changes(const Side& before, const Side& after, GroupBy group_by) {
    std::map<std::string, SiteChange> changes;
    for (const Side* side : {&after, &before}) {
        // Every stack, so that a site which holds nothing any more is still named as it is now.
        for (std::size_t stack = 1; stack < side->live.stacks.size(); ++stack) {
            const store::StackInfo& info = side->live.stacks[stack];
            const std::size_t frame = index_of(group_by == GroupBy::Library ? info.owner : info.site);
            const auto [entry, added] = changes.try_emplace(side->identity_of(frame, group_by));
            SiteChange& change = entry->second;
            if (added) {
                change.place = grouped_place(side->code.frames[frame], group_by);
                change.source = change.place.line > 0 ? side->code.sources[frame] : "";
            }
            if (side == &before && !change.earlier_place) {
                change.earlier_place = grouped_place(side->code.frames[frame], group_by);
            }
            change.tally += side->live.tallies[stack];
            StackId& heaviest = side == &before ? change.earlier_stack : change.later_stack;
            const auto weight_of = [&](std::size_t each) {
                return side->live.tallies[each].before.bytes + side->live.tallies[each].after.bytes;
            };
            heaviest = !heaviest || weight_of(stack) > weight_of(index_of(heaviest))
                           ? StackId{static_cast<std::int32_t>(stack)}
                           : heaviest;
        }
    }
    std::vector<SiteChange> sites;
    for (auto& [identity, change] : changes) {
        if (change.tally.before.bytes != 0 || change.tally.after.bytes != 0) {
            sites.push_back(std::move(change));
        }
    }
    std::ranges::stable_sort(sites, std::greater{}, [](const SiteChange& site) {
        return std::pair(std::abs(site.tally.by(SortBy::Growth).count), site.tally.after.bytes);
    });
    return sites;
}

CallTree differential_tree(const Side& before, const Side& after, const CompareRequest& request) {
    CallTreeBuilder builder(*request.tree);
    for (const Side* side : {&after, &before}) {
        std::vector<Frame> frames = side->code.frames;
        std::vector<std::string> identities;
        for (Frame& frame : frames) {
            const bool by_line = request.group_by == GroupBy::Line && is_own_code(frame);
            frame.line = by_line ? frame.line : 0;
            identities.push_back(side->identity_of(identities.size(), by_line ? GroupBy::Line : GroupBy::Function));
        }
        builder.add(side->scope.capture(), frames, identities, side->live.tallies);
    }
    return std::move(builder).build([](const Tally& tally) {
        return static_cast<double>(std::max({tally.before.bytes, tally.after.bytes, std::int64_t{0}}));
    });
}

std::vector<std::string> notices_on(const Side& before, const Side& after, const CompareRequest& request) {
    std::vector<std::string> notices;
    for (const auto& [side, name] : {std::pair{&before, "earlier"}, std::pair{&after, "later"}}) {
        if (!side->run.has_stacks) {
            notices.push_back(fmt::format("The {} run has no stacks, so sites cannot be compared.", name));
        }
        if (!side->run.run.complete) {
            notices.push_back(fmt::format("The {} run is still being recorded, or was cut off.", name));
        }
    }
    const auto kind_of = [](const Side& side) { return describe_footprint(side.run.run, side.scope.device()); };
    if (kind_of(before) != kind_of(after)) {
        notices.push_back(
            fmt::format("The footprints are not of one kind. Before: {}. After: {}.", kind_of(before), kind_of(after)));
    }
    const auto [shorter, longer] = std::minmax(before.run.at, after.run.at);
    if (request.before_at < Time::max() && request.after_at < Time::max() &&
        (request.before_at > before.run.at || request.after_at > after.run.at)) {
        notices.push_back(fmt::format("A run ends before that moment, so they are taken at {} and {}.",
                                      format_time(before.run.at), format_time(after.run.at)));
    }
    if (!request.before_at && !request.at_peak && longer > shorter * 3 / 2) {
        notices.push_back(fmt::format(
            "One run is taken at {} and the other at {}, so whatever grows with time differs for that alone. Give --at "
            "a time, a step or an epoch that both have.",
            format_time(before.run.at), format_time(after.run.at)));
    }
    if (before.live.hidden != Tally{} || after.live.hidden != Tally{}) {
        notices.push_back(fmt::format("Hidden sites hold {} before and {} after.",
                                      format_bytes({before.live.hidden.after.bytes}),
                                      format_bytes({after.live.hidden.after.bytes})));
    }
    return notices;
}

/// In the order in which each run has them, the later one's first.
std::vector<HolderChange> holder_changes(const Side& earlier, const Side& later) {
    std::vector<HolderChange> changes;
    std::map<std::string, std::size_t> places;
    for (const auto& [side, items] :
         {std::pair{&later, &HolderChange::after_items}, {&earlier, &HolderChange::before_items}}) {
        for (const HolderRow& row : holders_in(side->scope, {Time{}, side->run.at})) {
            if (row.holder.has(IsMeasuredInBytes)) {
                continue;
            }
            // A script is often renamed along with its fix.
            const auto [place, added] =
                places.try_emplace(row.holder.function + ":" + row.holder.expression, changes.size());
            HolderChange& change =
                added ? changes.emplace_back(HolderChange{row.holder.path(), row.holder.type}) : changes[place->second];
            change.*items = (change.*items).value_or(0) + row.items;
        }
    }
    return changes;
}

std::vector<VariableChange> variable_changes(const Side& earlier, const Side& later, bool at_peaks) {
    std::map<std::string, VariableChange> by_name;
    for (const auto& [side, bytes] : {std::pair{&later, &VariableChange::after}, {&earlier, &VariableChange::before}}) {
        const VariableTable table = variables_near(side->scope, at_peaks ? moment_of_peak(side->scope) : side->run.at);
        // A run that is too small to be read has no large variable.
        if (!table.time && highest_footprint(side->scope) > Bytes{48 * mib}) {
            return {};
        }
        for (const auto& [variable, image, pid] : table.rows) {
            const VariableChange first{variable.path(), variable.expression, variable.type};
            by_name.try_emplace(variable.function + ":" + variable.expression, first).first->second.*bytes +=
                variable.bytes;
        }
    }
    const auto size_of = [](const VariableChange& change) { return std::abs((change.after - change.before).count); };
    std::vector<VariableChange> changes;
    for (auto& [name, change] : by_name) {
        if (size_of(change) > std::max(mib, std::max(change.before, change.after).count / 20)) {
            changes.push_back(std::move(change));
        }
    }
    std::ranges::stable_sort(changes, std::greater{}, size_of);
    return changes;
}

std::vector<PeriodChange> pair_by_name(std::span<const PeriodRow> before, std::span<const PeriodRow> after) {
    std::multimap<std::string_view, const PeriodRow*> later;
    for (const PeriodRow& row : after) {
        later.emplace(row.name, &row);
    }
    std::vector<PeriodChange> pairs;
    for (const PeriodRow& row : before) {
        if (const auto same = later.lower_bound(row.name); same != later.end() && same->first == row.name) {
            pairs.push_back({row, *later.extract(same).mapped()});
        }
    }
    return pairs;
}

/// The ends of the two steady ranges would not show it.
bool differ_mainly_in_their_peaks(const ComparedRun& before, const ComparedRun& after) {
    const auto at_peaks = growth_between(before.peak, after.peak);
    const auto at_ends = growth_between(before.balance.footprint, after.balance.footprint);
    return at_peaks && at_ends && !before.run.is_imported() && !after.run.is_imported() &&
           std::abs(at_peaks->count) > std::max({16 * mib, before.peak->count / 10, 2 * std::abs(at_ends->count)});
}

}  // namespace

bool is_significant(const Tally& change) {
    const SiteSizes sizes = change.sizes();
    return std::abs(sizes.growth.count) > 3 * sizes.growth_error.count;
}

Comparison compare(const store::CaptureReader& before, const store::CaptureReader& after, const CompareRequest& asked) {
    CompareRequest request = asked;
    Side earlier(before, request.before_at, request, &Tally::before);
    Side later(after, request.after_at, request, &Tally::after);
    if (!request.at_peak && !request.before_at && !request.after_at &&
        differ_mainly_in_their_peaks(earlier.run, later.run)) {
        request.at_peak = true;
        earlier.take_at(moment_of_peak(earlier.scope), request, &Tally::before);
        later.take_at(moment_of_peak(later.scope), request, &Tally::after);
    }
    CodeMatch match = match_code(earlier.code, later.code);
    earlier.keys = std::move(match.before);
    later.keys = std::move(match.after);

    const auto same_site = [&](const Finding& one, const Finding& other) {
        return earlier.line_key_of(one) == later.line_key_of(other);
    };
    Comparison comparison{.before = earlier.run,
                          .after = later.run,
                          .causes = compare_causes(earlier.run.diagnosis, later.run.diagnosis, same_site),
                          .holders = holder_changes(earlier, later),
                          .variables = variable_changes(earlier, later, !request.is_one_run),
                          .is_one_run = request.is_one_run,
                          .at_peaks = request.at_peak,
                          .differences = differences_between(earlier.scope, later.scope),
                          .notices = notices_on(earlier, later, request)};
    if (!request.is_one_run) {
        comparison.source_changes =
            source_changes({before, earlier.code.frames, earlier.keys}, {after, later.code.frames, later.keys});
        const PeriodTables earlier_periods = period_tables(earlier.scope);
        const PeriodTables later_periods = period_tables(later.scope);
        comparison.phases = pair_by_name(earlier_periods.phases, later_periods.phases);
        comparison.epochs = pair_by_name(earlier_periods.epochs, later_periods.epochs);
    }
    if (earlier.run.has_stacks && later.run.has_stacks) {
        comparison.sites = site_changes(earlier, later, request.group_by);
        comparison.site_count = comparison.sites.size();
        comparison.sites.resize(std::min(comparison.site_count, request.top));
        comparison.tree = request.tree ? differential_tree(earlier, later, request) : CallTree{};
    }
    return comparison;
}

}  // namespace memtide::analysis
