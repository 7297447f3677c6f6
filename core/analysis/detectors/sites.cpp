#include "analysis/detectors/sites.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/detectors/site_history.hpp"

namespace memtide::analysis {
namespace {

/// A site that gains less is no finding by itself, but may be part of one.
constexpr double least_of_a_site = mib;

using Stacks = std::vector<const StackHistory*>;

std::vector<Life> lives_in(const Stacks& stacks) {
    std::vector<Life> lives;
    for (const StackHistory* stack : stacks) {
        lives.insert(lives.end(), stack->lives.begin(), stack->lives.end());
    }
    return lives;
}

Amount amount_at(const Stacks& stacks, bool at_end) {
    Amount sum;
    for (const StackHistory* stack : stacks) {
        sum += at_end ? stack->amounts.back() : stack->amounts.front();
    }
    return sum;
}

Series curve_of(const SiteHistory& site) {
    Series curve = site.rest;
    for (const StackHistory& stack : site.stacks) {
        curve = add(std::move(curve), stack.curve);
    }
    return curve;
}

/// Birth times are blind to churn, so they come first. The curve is for what replaces its blocks as it grows, such as
/// a buffer or a backlog, and for captures without birth times.
Trend judge_stacks(const DetectorContext& context, const Stacks& stacks, const Series& curve) {
    const std::vector<Life> lives = lives_in(stacks);
    const Trend by_births = judge_lives(lives, context.progress(), least_of_a_site);
    if (by_births.grows() || curve.empty()) {
        return by_births;
    }
    const Amount before = amount_at(stacks, false);
    const Amount after = amount_at(stacks, true);
    const double variance = std::max(0.0, static_cast<double>(after.variance)) * kib * kib;
    // Where samples come and go, the level wanders by the error of all that is live. Where blocks expire, it wanders
    // with the job's pace.
    const double least =
        std::max({least_of_a_site, 3 * std::sqrt(2 * std::max(0.0, static_cast<double>(before.variance))) * kib,
                  amount_that_expires(lives, context.range()) / 4});
    const Trend by_curve = context.trend_of(curve, least, variance / std::max(1.0, static_cast<double>(after.bytes)));
    const bool births_explain_it = by_births.shape >= Shape::LevelledOff && by_births.growth > by_curve.growth / 2 &&
                                   usual_lifetime(lives, context.range()) < context.range().length() / 16;
    // A curve cannot tell whose blocks a fall has freed. Birth times can, and then what is left has to show the growth.
    const bool is_undone = !lives.empty() && static_cast<double>(after.bytes - before.bytes) < by_curve.growth / 4;
    return births_explain_it || is_undone || by_curve.shape <= by_births.shape ? by_births : by_curve;
}

/// The trend's growth is shared out among the stacks by what each has gained. Where that sum is close to the trend's,
/// it stands for it, so that a finding shows the same size as the table of sites.
JudgedSite share_among(const Stacks& stacks, Trend trend, bool is_pool) {
    JudgedSite site{.is_pool = is_pool};
    double gained = 0;
    for (const StackHistory* stack : stacks) {
        gained += static_cast<double>(std::max<std::int64_t>(stack->change(), 0));
    }
    const auto net = static_cast<double>(amount_at(stacks, true).bytes - amount_at(stacks, false).bytes);
    trend.growth = std::abs(net - trend.growth) < trend.growth / 8 + trend.error ? net : trend.growth;
    for (const StackHistory* stack : stacks) {
        if (stack->change() > 0 || site.stacks.empty()) {
            const double share = gained > 0 ? static_cast<double>(stack->change()) / gained : 1;
            site.stacks.push_back(
                {stack->id, trend.growth * share, stack->amounts.back().blocks - stack->amounts.front().blocks});
        }
    }
    std::ranges::stable_sort(site.stacks, std::greater{}, &StackShare::bytes);
    site.trend = trend;
    return site;
}

/// One line can hold a leak on one stack and a cache or a sawtooth on another.
std::optional<JudgedSite> judge_stack_by_stack(const DetectorContext& context, const Stacks& stacks) {
    Stacks growing;
    Series curve;
    for (const StackHistory* stack : stacks) {
        if (stack->change() >= 2 * mib && judge_stacks(context, {stack}, stack->curve).grows()) {
            growing.push_back(stack);
            curve = curve.empty() ? Series(stack->curve) : add(std::move(curve), stack->curve);
        }
    }
    const Trend trend = growing.empty() ? Trend{} : judge_stacks(context, growing, curve);
    return trend.grows() ? std::optional(share_among(growing, trend, false)) : std::nullopt;
}

/// The size of the site's blocks, if they were allocated in one or two bursts and have only been written to since.
std::optional<Bytes> reservation_of(const DetectorContext& context, const JudgedSite& site, const Amount& live) {
    constexpr std::int64_t most_blocks = 1000;
    constexpr int parts = 8;
    if (live.blocks > most_blocks || site.is_pool || context.scope().device().is_gpu) {
        return std::nullopt;
    }
    const auto allocated_by = [&](Time time) {
        const store::StackAmounts all = context.capture().allocated_in({Time{}, time}, context.all_images());
        Amount sum;
        for (const StackShare& share : site.stacks) {
            sum += share.bytes > site.trend.growth / 16 ? all[index_of(share.stack)] : Amount{};
        }
        return sum;
    };
    const TimeRange range = site.trend.range;
    const Amount whole = allocated_by(range.to);
    if (whole.blocks > live.blocks + live.blocks / 4 || static_cast<double>(whole.bytes) < site.trend.growth * 0.75) {
        return std::nullopt;
    }
    int bursts = 0;
    std::int64_t before = 0;
    for (int part = 0; part <= parts; ++part) {
        const std::int64_t allocated = allocated_by(range.from + range.length() * part / parts).bytes;
        bursts += static_cast<double>(allocated - std::exchange(before, allocated)) > site.trend.growth / 32 ? 1 : 0;
    }
    return bursts <= 2 ? std::optional(Bytes{whole.bytes}) : std::nullopt;
}

std::optional<JudgedSite> judge_buildup(const DetectorContext& context, const Stacks& stacks, const Series& curve,
                                        double least) {
    std::vector<Life> lives = lives_in(stacks);
    lives = lives.empty() ? lives_of(fit_curve(curve, least_growth)) : lives;
    const auto buildup = find_buildup(lives, context.range(), least);
    if (!buildup) {
        return std::nullopt;
    }
    const Time top = point_at(context.scope().tracked(), buildup->rise.range.to).value_or(Point{}).time;
    const store::StackAmounts live = context.capture().live_at(top, context.all_images());
    JudgedSite site{.trend = buildup->rise, .releases = buildup->count};
    double sum = 1;
    for (const StackHistory* stack : stacks) {
        const Amount& amount = live[index_of(stack->id)];
        sum += site.stacks.emplace_back(stack->id, static_cast<double>(amount.bytes), amount.blocks).bytes;
    }
    for (StackShare& share : site.stacks) {
        share.bytes *= site.trend.growth / sum;
    }
    std::ranges::stable_sort(site.stacks, std::greater{}, &StackShare::bytes);
    return site;
}

void judge_site(const DetectorContext& context, const SiteHistory& history, double least_buildup, JudgedSites& judged,
                Stacks& small) {
    // What one stack allocated once or twice is a load, whatever else the line does.
    Stacks stacks;
    for (const StackHistory& stack : history.stacks) {
        if (stack.may_repeat()) {
            stacks.push_back(&stack);
        }
    }
    if (stacks.empty()) {
        return;
    }
    const Series curve = curve_of(history);
    JudgedSite site = share_among(stacks, judge_stacks(context, stacks, curve), history.is_pool);
    if (auto part = !site.trend.grows() && stacks.size() > 1 && !history.is_pool ? judge_stack_by_stack(context, stacks)
                                                                                 : std::nullopt) {
        site = std::move(*part);
    }
    if (history.is_shared) {
        judged.growing_shared.insert(judged.growing_shared.end(), site.trend.grows() ? 1 : 0, site);
    } else if (site.trend.grows()) {
        const Amount live = amount_at(stacks, true);
        site.reservation = reservation_of(context, site, live);
        // A large block takes a while to write, and is a load all the same.
        if (site.reservation && live.bytes > site.reservation->count / 8 * 7 &&
            site.trend.range.length() < context.range().length() / 2) {
            return;
        }
        judged.growing_curve =
            judged.growing_curve.empty() ? Series(curve) : add(std::move(judged.growing_curve), curve);
        judged.growing.push_back(std::move(site));
    } else if (auto buildup = history.is_pool ? std::nullopt : judge_buildup(context, stacks, curve, least_buildup)) {
        judged.buildups.push_back(std::move(*buildup));
    } else if (site.trend.growth < least_growth) {
        small.insert(small.end(), history.is_pool ? stacks.end() : stacks.begin(), stacks.end());
    } else if (site.trend.shape == Shape::Unclear || site.trend.shape == Shape::LevelledOff) {
        (site.trend.shape == Shape::Unclear ? judged.unclear : judged.levelled_off).push_back(std::move(site));
    }
}

}  // namespace

JudgedSites judge_sites(const DetectorContext& context) {
    const SiteHistories histories = read_site_histories(context);
    const auto peak = static_cast<double>(highest_point(context.footprint()).value_or(Point{}).max);
    JudgedSites judged{.error = histories.error};
    Stacks small;
    for (const SiteHistory& history : histories.sites) {
        judge_site(context, history, std::max(2 * least_growth, peak / 10), judged, small);
    }
    if (const Trend trend = judge_lives(lives_in(small), context.progress(), 2 * least_of_a_site); trend.grows()) {
        judged.scattered = share_among(small, trend, false);
    }
    for (auto* sites :
         {&judged.growing, &judged.growing_shared, &judged.unclear, &judged.levelled_off, &judged.buildups}) {
        std::ranges::stable_sort(*sites, std::greater{}, [](const JudgedSite& site) { return site.trend.growth; });
    }
    return judged;
}

}  // namespace memtide::analysis
