#include "analysis/findings/site_trends.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/sites.hpp"

namespace memtide::analysis {
namespace {

/// Each costs a read of every stack.
constexpr int moment_count = 16;

/// The range's ends, short of a spike, and between them the lowest snapshot of each stretch, when least churn is in the
/// way.
std::vector<Time> choose_moments(const Series& tracked, TimeRange range) {
    Points inside = points_in(tracked, range);
    if (inside.size() < 2) {
        return {};
    }
    // Since the other moments avoid spikes, nothing in a site's curve would tell this one from growth.
    inside = before_final_spike(inside, span_of(inside) / (moment_count - 1));
    std::vector<Time> moments{inside.front().time};
    const Time stretch = span_of(inside) / (moment_count - 1);
    for (int index = 1; index < moment_count - 1; ++index) {
        const Time middle = inside.front().time + stretch * index;
        if (const Points near =
                points_in(inside, {std::max(middle - stretch / 2, moments.back() + Time{1}), middle + stretch / 2});
            !near.empty() && near.back().time < inside.back().time) {
            // Of a rising curve the lowest is always the first, which is as good as any.
            moments.push_back(std::ranges::min_element(near, {}, &Point::value)->time);
        }
    }
    moments.push_back(inside.back().time);
    return moments;
}

/// Of a stack, or the sum of some.
struct History {
    std::vector<Amount> amounts;

    void add(std::span<const store::StackAmounts> moments, std::size_t stack) {
        amounts.resize(moments.size());
        for (std::size_t moment = 0; moment < moments.size(); ++moment) {
            amounts[moment] += moments[moment][stack];
        }
    }

    std::int64_t change() const { return amounts.back().bytes - amounts.front().bytes; }
    std::int64_t swing() const {
        const auto [lowest, highest] = std::ranges::minmax(amounts, {}, &Amount::bytes);
        return highest.bytes - lowest.bytes;
    }
    double error() const {
        return std::sqrt(std::max(
                   0.0, static_cast<double>(amounts.front().variance) + static_cast<double>(amounts.back().variance))) *
               kib;
    }

    /// Backwards, a site that shrinks is one that grows.
    Trend trend(std::span<const Time> times, const StepsIn& steps_in, bool backwards = false) const {
        const double least = std::max<double>(mib, 3 * error());
        if (static_cast<double>(swing()) < least) {
            return {};
        }
        Series curve;
        for (std::size_t index = 0; index < times.size(); ++index) {
            const std::size_t moment = backwards ? times.size() - 1 - index : index;
            curve.push_back(
                {.time = backwards ? times.back() - times[moment] : times[moment], .value = amounts[moment].bytes});
        }
        // Among hundreds of sites that only fluctuate, some will seem to climb. One that leaks hardly ever falls.
        const Points inner = points_in(curve, {snap_start(curve), curve.back().time - Time{1}});
        return find_trend(curve, std::max(least, 1.5 * largest_fall(inner)), steps_in);
    }
};

/// The same line can hold a leak on one stack and churn on another, so stacks get a look of their own.
std::optional<SiteTrend> judge_site(std::span<const store::StackAmounts> moments, std::span<const Time> times,
                                    const std::vector<StackId>& stacks, const StepsIn& steps_in,
                                    double& shrinking_rate) {
    History whole;
    History growing;
    SiteTrend site{.stacks = stacks};
    std::pair<double, std::int64_t> heaviest{-1, 0};
    for (const StackId stack : stacks) {
        const auto index = static_cast<std::size_t>(stack.value);
        History own;
        own.add(moments, index);
        whole.add(moments, index);
        const Trend trend = own.trend(times, steps_in);
        if (trend.grows()) {
            growing.add(moments, index);
        }
        if (const std::pair weight{trend.grows() ? trend.growth : 0, own.change()}; weight > heaviest) {
            heaviest = weight;
            site.heaviest = stack;
        }
    }
    const Trend of_whole = whole.trend(times, steps_in);
    const bool is_whole = of_whole.grows() || growing.amounts.empty();
    const History& chosen = is_whole ? whole : growing;
    site.trend = is_whole ? of_whole : growing.trend(times, steps_in);
    if (!site.trend.grows()) {
        shrinking_rate += whole.trend(times, {}, true).rate;
        return std::nullopt;
    }
    // One stack can also be growing at another's expense.
    if (!is_whole && 2 * whole.change() < growing.change() && whole.swing() < growing.change()) {
        return std::nullopt;
    }
    site.error = chosen.error();
    site.blocks = chosen.amounts.back().blocks - chosen.amounts.front().blocks;
    return site;
}

}  // namespace

SiteTrends find_site_trends(const Scope& scope, std::span<const Image> images, TimeRange range,
                            const StepsIn& steps_in) {
    const std::vector<Time> times = choose_moments(scope.tracked(), range);
    if (times.empty()) {
        return {};
    }
    std::vector<store::StackAmounts> moments;
    for (const Time time : times) {
        moments.push_back(scope.capture().live_at(time, images));
    }
    const auto stacks = scope.capture().stacks();
    const auto frames = scope.capture().frame_keys();
    std::map<std::tuple<bool, NameId, int, NameId>, std::vector<StackId>> lines;
    History all;
    for (std::size_t index = 1; index < stacks.size(); ++index) {
        if (std::ranges::any_of(moments, [&](const store::StackAmounts& live) { return live[index].bytes != 0; })) {
            const store::FrameKey& site = frames[static_cast<std::size_t>(stacks[index].site.value)];
            lines[{stacks[index].domain == Domain::Shared, site.file ? site.file : site.library, site.line,
                   site.line > 0 ? NameId{} : site.function}]
                .push_back(StackId{static_cast<std::int32_t>(index)});
            all.add(moments, index);
        }
    }

    SiteTrends trends{.error = all.amounts.empty() ? 0 : all.error()};
    for (const auto& [line, members] : lines) {
        const bool shared = std::get<0>(line);
        double shrinking = 0;
        if (auto site = judge_site(moments, times, members, steps_in, shrinking)) {
            site->domain = stacks[static_cast<std::size_t>(site->heaviest.value)].domain;
            (shared ? trends.growing_shared : trends.growing).push_back(std::move(*site));
        }
        trends.shrinking_rate += shared ? 0 : shrinking;
    }
    for (auto* sites : {&trends.growing, &trends.growing_shared}) {
        std::ranges::sort(*sites, std::greater{}, [](const SiteTrend& site) { return site.trend.growth; });
    }
    return trends;
}

BlamedSite blame(const store::CaptureReader& capture, StackId stack, Domain domain) {
    BlamedSite site{.stack = stack, .domain = domain};
    const std::vector<StackFrame> frames = frames_of(capture, stack);
    for (const StackFrame& each : frames) {
        if (each.is_site) {
            site.place = each.frame;
            for (SourceLine& line : capture.source(each.id, each.frame.line, each.frame.line)) {
                site.source = std::move(line.text);
            }
        }
    }
    for (const StackFrame& each : frames) {
        if (each.frame.language == Language::Python || domain == Domain::Python) {
            break;
        }
        // A stripped library has no names for its inner functions; the first that has one is nearest.
        const bool same_library = !site.native || site.native->library == each.frame.library;
        if (each.frame.origin != Origin::Allocator && same_library && (!site.native || site.native->function.empty())) {
            site.native = each.frame;
        }
    }
    return site;
}

}  // namespace memtide::analysis
