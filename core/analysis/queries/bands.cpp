#include "analysis/queries/bands.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/history.hpp"
#include "analysis/queries/process_groups.hpp"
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
    Series whole =
        scope.run().is_imported() ? Series{} : scope.ledger(Metric::Footprint, request.range, request.points);
    whole = whole.empty() ? scope.footprint(request.range, request.points) : whole;
    std::vector<Band> bands;
    for (const ProcessGroup& group : heaviest_groups(scope, most_named_bands)) {
        Band band{.name = group.role == ProcessRole::Main && group.members.size() == 1 ? "main process"
                                                                                       : elide(group.name, 40)};
        std::ranges::transform(group.members, std::back_inserter(band.pids), &Process::pid);
        const Series own = footprint_of(scope, group.members, request.range, request.points);
        band.points =
            sample(whole, [&](const Point& survey) { return point_at(own, survey.time).value_or(Point{}).value; });
        bands.push_back(std::move(band));
    }
    // With every process named, the rest is shared memory that nobody maps, or rounding.
    if (Band rest = rest_of(whole, bands); highest_point(rest.points).value_or(Point{}).max > mib) {
        bands.push_back(std::move(rest));
    }
    return bands;
}

/// Sites are estimates, and as old as their snapshot, so they can add up to more than the whole.
void fit_beneath(std::span<const Point> whole, std::span<Band> bands) {
    for (std::size_t index = 0; index < whole.size(); ++index) {
        double sum = 0;
        for (const Band& band : bands) {
            sum += static_cast<double>(band.points[index].value);
        }
        const double factor = std::max(static_cast<double>(whole[index].value), 0.0) / std::max(sum, 1.0);
        for (Band& band : factor < 1 ? bands : std::span<Band>{}) {
            const auto bytes = static_cast<std::int64_t>(static_cast<double>(band.points[index].value) * factor);
            band.points[index] = {whole[index].time, bytes, bytes, bytes};
        }
    }
}

std::vector<Band> by_site(const Scope& scope, const LaneRequest& request) {
    const std::vector<store::StackInfo> stacks = scope.capture().stacks();
    const auto is_of_import = [&](StackId stack) {
        return index_of(stack) < stacks.size() && stacks[index_of(stack)].importing;
    };
    std::vector<Band> bands{{.name = "imports"}};
    std::vector<std::vector<StackId>> groups(1);
    for (StackId stack{1}; index_of(stack) < stacks.size(); ++stack.value) {
        if (is_of_import(stack)) {
            groups.front().push_back(stack);
        }
    }
    for (std::size_t site = 0; site < request.sites.size() && bands.size() < most_named_bands; ++site) {
        std::vector<StackId> own = request.sites[site].stacks;
        if (!is_of_import(request.sites[site].heaviest)) {
            std::erase_if(own, is_of_import);
            groups.push_back(std::move(own));
            bands.push_back({.site = site, .name = elide(short_name(request.sites[site].place), 60)});
        }
    }
    Series whole = scope.footprint(request.range, request.points);
    if (whole.empty() || scope.run().is_imported()) {
        const Points tracked = points_around(scope.tracked(), request.range);
        whole.assign(tracked.begin(), tracked.end());
    }
    const std::vector<Series> histories = live_histories(scope, groups, request.range);
    for (std::size_t band = 0; band < bands.size(); ++band) {
        bands[band].points = sample(
            whole, [&](const Point& point) { return point_at(histories[band], point.time).value_or(Point{}).value; });
    }
    fit_beneath(whole, bands);
    // The most important comes last, where its shape is that of the whole.
    bands.insert(bands.begin() + 1, rest_of(whole, bands));
    std::reverse(bands.begin() + 2, bands.end());
    return bands;
}

/// The smallest categories become the rest, at the bottom.
void fold_smallest(std::vector<Band>& bands) {
    if (bands.size() <= most_named_bands + 1) {
        return;
    }
    const auto height_of = [](const Band& band) { return highest_point(band.points)->max; };
    Band rest{.points = sample(bands.front().points, [](const Point& /*point*/) { return 0; })};
    while (bands.size() > most_named_bands) {
        const auto smallest = std::ranges::min_element(bands, {}, height_of);
        rest.points = add(std::move(rest.points), smallest->points);
        bands.erase(smallest);
    }
    bands.insert(bands.begin(), std::move(rest));
}

}  // namespace

std::vector<Band> memory_bands(const Scope& scope, const LaneRequest& request) {
    std::vector<Band> bands = request.stack_by == StackBy::Category
                                  ? (scope.device().is_gpu ? by_gpu_category : by_category)(scope, request)
                              : request.stack_by == StackBy::Process ? by_process(scope, request)
                                                                     : by_site(scope, request);
    // A process keeps its place, and so its colour, while it is out of view.
    std::erase_if(bands, [](const Band& band) {
        return band.points.empty() || (band.pids.empty() && highest_point(band.points)->max == 0);
    });
    fold_smallest(bands);
    return bands;
}

std::vector<Site> sites_to_stack(const SiteTable& table, const std::optional<Frame>& first) {
    // Some of them may turn out to be imports.
    constexpr std::size_t most_sites = 3 * most_named_bands;
    const Bytes least{std::max(table.total.live, table.total.at_peak).count / 40};
    const auto rank_of = [&](const Site& site) {
        const bool grew = site.sizes.clearly_grew() && site.sizes.growth >= least;
        return std::tuple(site.place == first, grew ? site.sizes.growth : Bytes{},
                          std::max(site.sizes.live, site.sizes.at_peak));
    };
    std::vector<Site> sites;
    std::ranges::copy_if(table.sites, std::back_inserter(sites),
                         [&](const Site& site) { return rank_of(site) >= std::tuple(false, Bytes{}, least); });
    std::ranges::stable_sort(sites, std::greater{}, rank_of);
    sites.resize(std::min(sites.size(), most_sites));
    return sites;
}

}  // namespace memtide::analysis
