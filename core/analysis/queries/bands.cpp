#include "analysis/queries/bands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/history.hpp"
#include "analysis/queries/processes.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

/// A band with a point at each of the times.
template <class ValueAt>
Series sample(std::span<const Point> times, ValueAt value_at) {
    Series points;
    for (const Point& point : times) {
        const std::int64_t bytes = std::max<std::int64_t>(value_at(point), 0);
        points.push_back({point.time, bytes, bytes, bytes});
    }
    return points;
}

Band rest_of(std::span<const Point> whole, std::span<const Band> parts) {
    return {.points = sample(whole, [&](const Point& point) {
                std::int64_t rest = point.value;
                for (const Band& part : parts) {
                    rest -= part.points[static_cast<std::size_t>(&point - whole.data())].value;
                }
                return rest;
            })};
}

/// Surveys are seldom, so a straight line between two can stand above a footprint that dips or rises late. Where it
/// would, the bands get a point that is between the surveys by size, and no higher than the footprint.
void follow_footprint(const Series& surveys, const Series& footprint, std::vector<Band>& bands) {
    std::vector<Series> added(bands.size());
    for (const Point& poll : footprint) {
        const auto next = std::ranges::lower_bound(surveys, poll.time, {}, &Point::time);
        if (next == surveys.begin() || next == surveys.end() || next->time == poll.time) {
            continue;
        }
        const auto index = static_cast<std::size_t>(next - surveys.begin());
        const auto between = [index](const Series& series, double along) {
            return std::lerp(static_cast<double>(series[index - 1].value), static_cast<double>(series[index].value),
                             along);
        };
        const auto level = static_cast<double>(poll.value);
        const double rise = between(surveys, 1) - between(surveys, 0);
        const double by_time = to_seconds(poll.time - next[-1].time) / to_seconds(next->time - next[-1].time);
        const bool follows_one = !added.empty() && !added.front().empty() && added.front().back().time > next[-1].time;
        if (between(surveys, by_time) <= level * 1.01 && !follows_one) {
            continue;
        }
        const double by_size = rise == 0 ? 0 : std::clamp((level - between(surveys, 0)) / rise, 0.0, 1.0);
        const double scale = std::min(1.0, level / std::max(between(surveys, by_size), 1.0));
        for (std::size_t band = 0; band < bands.size(); ++band) {
            const std::int64_t bytes = std::llround(between(bands[band].points, by_size) * scale);
            added[band].push_back({poll.time, bytes, bytes, bytes});
        }
    }
    for (std::size_t band = 0; band < bands.size(); ++band) {
        Series& points = bands[band].points;
        const auto middle = points.insert(points.end(), added[band].begin(), added[band].end());
        std::ranges::inplace_merge(points, middle, {}, &Point::time);
    }
}

std::vector<Band> by_category(const Scope& scope, const LaneRequest& request) {
    // What seldom changes goes at the bottom, where it leaves the shapes above it as they are.
    using enum Category;
    constexpr std::array order{Profiler,      Stacks,     StaticData,    Files,  BeforeAttach, Mappings,
                               PythonObjects, NativeHeap, AllocatorFree, Copied, Shared,       Unexplained};
    static_assert(order.size() == host_categories.size());
    std::vector metrics{Metric::Footprint};
    for (const Category category : order) {
        metrics.push_back(metric_of(category));
    }
    const std::vector<Series> ledger = scope.ledger(metrics, request.range, request.points);
    const Series& surveys = ledger.front();
    std::vector<Band> bands;
    for (const Category category : order) {
        const Series& own = ledger[1 + bands.size()];
        bands.push_back({.category = category, .points = sample(surveys, [&](const Point& survey) {
                                                   const auto point = point_at(own, survey.time);
                                                   return point && point->time == survey.time ? point->value : 0;
                                               })});
    }
    follow_footprint(surveys, scope.footprint(request.range, request.points), bands);
    return bands;
}

std::vector<Band> by_gpu_category(const Scope& scope, const LaneRequest& request) {
    const Series whole = scope.footprint(request.range, request.points);
    std::vector<Band> bands;
    for (const Category category : {Category::Outside, Category::Allocated, Category::Stranded}) {
        const Series own = scope.ledger(metric_of(category), request.range, request.points);
        bands.push_back({.category = category, .points = sample(whole, [&](const Point& point) {
                                                   return point_at(own, point.time).value_or(Point{}).value;
                                               })});
    }
    bands.emplace_back(rest_of(whole, bands)).category = Category::Cached;
    return bands;
}

std::vector<Band> by_process(const Scope& scope, const LaneRequest& request) {
    const bool imported = scope.run().is_imported();
    Series whole = imported ? Series{} : scope.ledger(Metric::Footprint, request.range, request.points);
    const Metric metric = imported ? Metric::Rss : whole.empty() ? Metric::Pss : Metric::Footprint;
    whole = whole.empty() ? scope.footprint(request.range, request.points) : whole;

    const std::vector<Process> processes = processes_of(scope.capture().images());
    std::vector<const Process*> largest;
    for (const Process& process : processes) {
        if (std::ranges::count(scope.images(), process.pid, &Image::pid) > 0) {
            largest.push_back(&process);
        }
    }
    // By the whole run, so that panning changes nobody's colour.
    std::ranges::stable_sort(largest, std::greater{}, [&](const Process* process) {
        return static_cast<double>(process->peak_rss.value_or(Bytes{}).count) *
               to_seconds(process->ended.value_or(scope.run().duration) - process->started);
    });
    const bool all_named = largest.size() <= most_named_bands;
    largest.resize(std::min(largest.size(), most_named_bands));
    std::ranges::sort(largest);

    std::vector<Band> bands;
    for (const Process* process : largest) {
        const Scope alone(scope.capture(), {process->pid});
        const Series own = scope.device().is_gpu ? alone.footprint(request.range, request.points)
                                                 : alone.process_series(metric, request.range, request.points);
        bands.push_back({.pid = process->pid,
                         .name = elide(label_of(processes, *process), 28) +
                                 (process->pid ? fmt::format(" ({})", process->pid.value) : ""),
                         .points = sample(whole, [&](const Point& survey) {
                             const bool alive = survey.time <= process->ended.value_or(survey.time);
                             return alive ? point_at(own, survey.time).value_or(Point{}).value : 0;
                         })});
    }
    // With every process named, the rest is shared memory that nobody maps, or rounding.
    if (Band rest = rest_of(whole, bands); !all_named || highest_point(rest.points).value_or(Point{}).max > mib) {
        bands.push_back(std::move(rest));
    }
    return bands;
}

std::vector<Band> by_site(const Scope& scope, const LaneRequest& request) {
    std::vector<std::vector<StackId>> groups;
    for (const Site& site : std::span(request.sites).first(std::min(request.sites.size(), most_named_bands))) {
        groups.push_back(site.stacks);
    }
    std::vector<Band> bands;
    for (const Series& history : live_histories(scope, groups, request.range)) {
        bands.push_back({.site = bands.size(),
                         .name = elide(short_name(request.sites[bands.size()].place), 36),
                         .points = sample(history, [](const Point& point) { return point.value; })});
    }
    bands.push_back(rest_of(points_around(scope.tracked(), request.range), bands));
    std::ranges::reverse(bands);
    return bands;
}

}  // namespace

std::vector<Band> memory_bands(const Scope& scope, const LaneRequest& request) {
    std::vector<Band> bands = request.stack_by == StackBy::Category
                                  ? (scope.device().is_gpu ? by_gpu_category : by_category)(scope, request)
                              : request.stack_by == StackBy::Process ? by_process(scope, request)
                                                                     : by_site(scope, request);
    // A process keeps its place, and so its colour, while it is out of view.
    std::erase_if(bands, [](const Band& band) {
        return band.points.empty() || (!band.pid && highest_point(band.points)->max == 0);
    });
    return bands;
}

}  // namespace memtide::analysis
