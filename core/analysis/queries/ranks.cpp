#include "analysis/queries/ranks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/queries/default_range.hpp"
#include "analysis/queries/processes.hpp"
#include "analysis/queries/tally.hpp"
#include "model/error.hpp"

namespace memtide::analysis {
namespace {

constexpr std::size_t points_per_rank = 100;

std::map<int, RankRow> rows_of(std::span<const Image> images) {
    std::map<int, RankRow> rows;
    for (const Process& process : processes_of(images)) {
        if (process.rank) {
            rows.try_emplace(*process.rank, RankRow{*process.rank, process.host})
                .first->second.pids.push_back(process.pid);
        }
    }
    return rows;
}

/// The level at the end and its change, from the lowest point near each end, so that a spike is neither.
std::pair<std::optional<Bytes>, std::optional<Bytes>> level_and_growth(const Series& curve, TimeRange range) {
    const Points points = points_in(curve, range);
    if (points.empty()) {
        return {};
    }
    const auto lowest = [](Points part) { return std::ranges::min_element(part, {}, &Point::value)->value; };
    const Time margin = span_of(points) / 20;
    const Bytes last{lowest(last_part(points, margin))};
    return {last, last - Bytes{lowest(first_part(points, margin))}};
}

/// A rank that was started again is compared in the longest of its lives.
Scope longest_life(const Scope& job, const RankRow& row) {
    struct Life {
        TimeRange span;
        std::vector<Pid> pids;
    };
    std::vector<Process> processes = processes_of(Scope(job.capture(), row.pids).images());
    std::ranges::stable_sort(processes, {}, &Process::started);
    std::vector<Life> lives;
    for (const Process& process : processes) {
        if (lives.empty() || process.started > lives.back().span.to) {
            lives.push_back({{process.started, process.started}});
        }
        lives.back().span.to = std::max(lives.back().span.to, process.ended.value_or(job.run().duration));
        lives.back().pids.push_back(process.pid);
    }
    return Scope(job.capture(),
                 std::ranges::max_element(lives, {}, [](const Life& life) { return life.span.length(); })->pids);
}

/// A rank that starts late or ends early is compared without its warm-up and its tear-down.
TimeRange while_running(const Scope& rank, TimeRange range) {
    const TimeRange own = default_range(rank);
    const TimeRange both{std::max(range.from, own.from), std::min(range.to, own.to)};
    return both.from < both.to ? both : range;
}

struct Measure {
    std::optional<Bytes> RankRow::* value;
    std::int64_t least;
    bool is_growth;
    bool on_gpu;
};

constexpr std::array<Measure, 4> measures{{
    {&RankRow::growth, 4 * mib, true, false},
    {&RankRow::gpu_growth, 32 * mib, true, true},
    {&RankRow::footprint, 32 * mib, false, false},
    {&RankRow::gpu, 128 * mib, false, true},
}};

std::optional<Frame> site_that_differs(const Scope& scope, const RankRow& odd, const RankRow& usual, TimeRange range,
                                       const Measure& measure) {
    const SortBy by = measure.is_growth ? SortBy::Growth : SortBy::Live;
    const Scope odd_scope = longest_life(scope, odd);
    const Scope usual_scope = longest_life(scope, usual);
    const std::vector<Tally> others = tally_stacks(usual_scope, {while_running(usual_scope, range)}).tallies;
    // A lesser line would not be the reason.
    Bytes most{(*(odd.*measure.value) - *(usual.*measure.value)).count / 4};
    std::optional<Frame> place;
    for (const Site& site :
         top_sites(odd_scope, {.range = while_running(odd_scope, range), .sort_by = by, .top = 100}).sites) {
        Bytes excess = site.sizes.by(by);
        for (const StackId stack : site.stacks) {
            excess -= index_of(stack) < others.size() ? others[index_of(stack)].by(by) : Bytes{};
        }
        if (excess > most) {
            most = excess;
            place = site.place;
        }
    }
    return place;
}

}  // namespace

std::vector<RankRow> ranks_in(const Scope& scope, TimeRange range) {
    std::map<int, RankRow> rows = rows_of(scope.images());
    if (rows.size() < 2) {
        return {};
    }
    std::vector<RankRow> ranks;
    for (auto& [rank, row] : rows) {
        const Scope own = longest_life(scope, row);
        const TimeRange running = while_running(own, range);
        // A rank's share of the libraries moves whenever another starts or ends.
        const Series curve =
            add(own.footprint(running, points_per_rank), own.ledger(Metric::Files, running, points_per_rank), -1);
        std::tie(row.footprint, row.growth) = level_and_growth(curve, running);
        std::tie(row.gpu, row.gpu_growth) =
            level_and_growth(own.gpu_use(Metric::GpuProcessFootprint, running, points_per_rank), running);
        ranks.push_back(std::move(row));
    }
    return ranks;
}

std::optional<OddRank> odd_rank_of(const Scope& scope, std::span<const RankRow> ranks, TimeRange range) {
    for (const Measure& measure : measures) {
        std::vector<RankRow> sorted(ranks.begin(), ranks.end());
        std::erase_if(sorted, [&](const RankRow& row) { return !(row.*measure.value); });
        std::ranges::stable_sort(sorted, std::greater{}, measure.value);
        if (sorted.size() < 2) {
            continue;
        }
        const auto value = [&](const RankRow& row) { return (row.*measure.value)->count; };
        const RankRow& odd = sorted.front();
        const RankRow& usual = sorted[sorted.size() / 2];
        const std::int64_t lead = value(odd) - std::max<std::int64_t>(value(sorted[1]), 0);
        if (lead < std::max({measure.least, value(usual) / (measure.is_growth ? 2 : 4),
                             2 * (value(sorted[1]) - value(usual))})) {
            continue;
        }
        return OddRank{.rank = odd.rank,
                       .host = odd.host,
                       .is_growth = measure.is_growth,
                       .on_gpu = measure.on_gpu,
                       .own = {value(odd)},
                       .usual = {value(usual)},
                       .other_rank = sorted.size() == 2 ? std::optional(usual.rank) : std::nullopt,
                       .site = measure.on_gpu ? std::nullopt : site_that_differs(scope, odd, usual, range, measure)};
    }
    return std::nullopt;
}

std::vector<Pid> pids_of_rank(const store::CaptureReader& capture, int rank) {
    std::map<int, RankRow> rows = rows_of(capture.images());
    if (!rows.contains(rank)) {
        throw Error(fmt::format("no process in this capture has rank {}: leave out --rank to list them", rank));
    }
    return rows[rank].pids;
}

}  // namespace memtide::analysis
