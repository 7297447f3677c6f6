#include "analysis/queries/ledger.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analysis/queries/blocks.hpp"
#include "analysis/queries/default_range.hpp"

namespace memtide::analysis {
namespace {

/// The point at or before the time, and the next. Where one is missing the other stands in.
std::pair<Point, Point> neighbours(const Series& series, Time time) {
    const auto after = std::ranges::upper_bound(series, time, {}, &Point::time);
    return {after == series.begin() ? *after : *std::prev(after), after == series.end() ? series.back() : *after};
}

/// What was allocated or freed between two moments.
PerCategory<Bytes> change_in_blocks(const Scope& scope, Time from, Time to) {
    const auto live_at = [&](Time time) {
        return scope.capture().live_at(point_at(scope.tracked(), time).value_or(Point{}).time, scope.images());
    };
    const auto stacks = scope.capture().stacks();
    const auto before = live_at(from);
    const auto after = live_at(to);
    PerCategory<Bytes> change;
    for (std::size_t stack = 1; stack < stacks.size(); ++stack) {
        change[category_of(stacks[stack].domain)].count += after[stack].bytes - before[stack].bytes;
    }
    return change;
}

/// One block for each stack that made very large ones near the moment. Such a block can be filled and freed between two
/// snapshots, as the result of a concatenation is. Churn of small blocks proves no such size.
PerCategory<Bytes> passing_blocks(const Scope& scope, Time time, Bytes least) {
    const auto [before, after] = neighbours(scope.tracked(), time);
    const Time reach = std::chrono::seconds(1);
    const auto made =
        scope.capture().allocated_in({std::max(before.time - reach, Time{}), after.time + reach}, scope.images());
    const auto stacks = scope.capture().stacks();
    PerCategory<Bytes> blocks;
    for (std::size_t stack = 1; stack < stacks.size(); ++stack) {
        // A line's small objects are sampled too, and each stands for thousands.
        const auto sizes =
            made[stack].bytes >= least.count
                ? block_profile(scope.capture(), std::array{StackId{static_cast<std::int32_t>(stack)}}).sizes
                : std::map<int, std::int64_t>{};
        if (const std::int64_t largest =
                sizes.empty() ? 0 : std::int64_t{1} << std::clamp(sizes.rbegin()->first, 0, 62);
            largest >= least.count) {
            blocks[category_of(stacks[stack].domain)].count += std::min(largest, made[stack].bytes);
        }
    }
    return blocks;
}

/// The middle value of the five surveys around the moment.
Bytes usually_unexplained(const Scope& scope, Time time) {
    const Time reach = std::chrono::minutes(1);
    const Series all = scope.ledger(metric_of(Category::Unexplained), {time - reach, time + reach}, 120);
    const auto own = std::ranges::lower_bound(all, time, {}, &Point::time) - all.begin();
    Series near(all.begin() + std::max<std::ptrdiff_t>(own - 2, 0), all.begin() + std::min(own + 3, std::ssize(all)));
    std::ranges::sort(near, {}, &Point::value);
    return {near.empty() ? 0 : near[near.size() / 2].value};
}

/// A block is reported as freed before its pages go, which takes a while if it is large. Meanwhile they would pass for
/// free memory.
Bytes footprint_once_unmapped(const Scope& scope, const Point& poll, Time time) {
    const auto live = [&](Time at) { return point_at(scope.tracked(), at).value_or(Point{}).value; };
    const Time soon = time + std::chrono::milliseconds(300);
    const std::int64_t freed = live(poll.time - std::chrono::milliseconds(1)) - live(time);
    std::int64_t lowest = poll.value;
    if (scope.whole_tree() && freed > std::max(16 * mib, poll.value / 50)) {
        for (const Point& later : scope.footprint({time, soon}, 100)) {
            // Unless more has been freed by then.
            if (later.time > time && later.time <= soon && live(later.time) > live(time) - freed / 8) {
                lowest = std::min(lowest, later.value);
            }
        }
    }
    return {poll.value - lowest > freed / 4 ? lowest : poll.value};
}

/// Places what the footprint has gained or lost since `surveyed`, and the change in live blocks that it has not seen.
void settle(const Scope& scope, Time surveyed, Time time, Bytes unseen_blocks, Balance& balance) {
    Bytes rest = *balance.footprint;
    for (const auto& bytes : balance.categories.values) {
        rest -= bytes.value_or(Bytes{});
    }
    const auto is_large = [&](Bytes bytes) {
        return std::abs(bytes.count) > std::max(2 * mib, balance.footprint->count / 50);
    };
    const auto book = [&](Category category, Bytes most) {
        if (auto& bytes = balance.categories[category]) {
            const Bytes part =
                std::max(std::clamp(most, std::min(rest, Bytes{}), std::max(rest, Bytes{})), Bytes{} - *bytes);
            *bytes += part;
            rest -= part;
        }
    };
    if ((is_large(rest) || is_large(unseen_blocks)) && !scope.tracked().empty()) {
        const auto change = change_in_blocks(scope, surveyed, time);
        // Blocks that came or went while the footprint did not follow have changed places with free memory.
        const Bytes traded =
            unseen_blocks - std::clamp(rest, std::min(unseen_blocks, Bytes{}), std::max(unseen_blocks, Bytes{}));
        if (auto& free = balance.categories[Category::AllocatorFree]; free && is_large(unseen_blocks)) {
            const Bytes in_heap = change[Category::NativeHeap] + change[Category::PythonObjects];
            const Bytes part =
                std::min(std::clamp(traded, std::min(in_heap, Bytes{}), std::max(in_heap, Bytes{})), *free);
            *free -= part;
            rest += part;
        }
        for (const Category category : host_categories) {
            book(category, change[category]);
        }
    }
    // A survey takes a while, so it too can meet such a block as it fills.
    if (Bytes& unexplained = *balance.categories[Category::Unexplained];
        is_large(unexplained) && (rest >= Bytes{} || !is_large(rest))) {
        const Bytes excess = std::max(unexplained - usually_unexplained(scope, time), Bytes{});
        unexplained -= excess;
        rest += excess;
    }
    if (is_large(rest) && rest > Bytes{} && !scope.tracked().empty()) {
        const auto passing = passing_blocks(scope, time, Bytes{rest.count / 4});
        for (const Category category : host_categories) {
            book(category, passing[category]);
        }
    }
    // Memory that has gone cannot be unexplained: processes are exiting.
    if (is_large(rest) && rest < Bytes{}) {
        const double gone = static_cast<double>(rest.count) / static_cast<double>((*balance.footprint - rest).count);
        for (const Category category : host_categories) {
            book(category,
                 {std::llround(static_cast<double>(balance.categories[category].value_or(Bytes{}).count) * gone)});
        }
    }
    *balance.categories[Category::Unexplained] += rest;
}

/// Every change is known, so each level stands until the next. The cache is what is left, since it can be given back.
Balance balance_on_gpus(const Scope& scope, Time time, std::optional<Bytes> footprint) {
    const auto level_of = [&](Metric metric) {
        const Series levels = scope.ledger(metric, {time, time}, 1);
        return levels.empty() ? std::nullopt : std::optional(Bytes{point_at(levels, time).value_or(Point{}).value});
    };
    Balance balance{.footprint = std::max(footprint, level_of(Metric::Footprint)), .device = scope.device()};
    if (!balance.footprint) {
        return balance;
    }
    Bytes rest = *balance.footprint;
    for (const Category category : {Category::Allocated, Category::Stranded, Category::Outside}) {
        const auto level = level_of(metric_of(category));
        balance.categories[category] = level ? std::optional(std::min(*level, rest)) : std::nullopt;
        rest -= balance.categories[category].value_or(Bytes{});
    }
    balance.categories[Category::Cached] = rest;
    return balance;
}

}  // namespace

Balance balance_at(const Scope& scope, Time time, std::optional<Bytes> footprint) {
    if (scope.device().is_gpu) {
        return balance_on_gpus(scope, time, footprint);
    }
    const TimeRange lifetime = scope.lifetime();
    const TimeRange moment{time, time};
    const Series surveys = scope.ledger(Metric::Footprint, moment, 1);
    const Series polls = scope.footprint(moment, 1);
    Balance balance;
    if (footprint) {
        balance.footprint = footprint;
    } else if (time < lifetime.from || time > lifetime.to) {
        balance.footprint = Bytes{};
    } else if (!polls.empty()) {
        balance.footprint = footprint_once_unmapped(scope, neighbours(polls, time).first, time);
    }
    if (surveys.empty() || !balance.footprint) {
        return balance;
    }
    const auto [before, after] = neighbours(surveys, time);
    balance.footprint = before.time == time && !footprint ? Bytes{before.value} : balance.footprint;
    // By size rather than time, since memory comes and goes in leaps.
    const double along = after.value == before.value
                             ? 0
                             : std::clamp(static_cast<double>(balance.footprint->count - before.value) /
                                              static_cast<double>(after.value - before.value),
                                          0.0, 1.0);
    for (const Category category : host_categories) {
        if (const Series series = scope.ledger(metric_of(category), moment, 1); !series.empty()) {
            const auto value_at = [&](const Point& survey) {
                const auto point = point_at(series, survey.time);
                return static_cast<double>(point && point->time == survey.time ? point->value : 0);
            };
            balance.categories[category] = Bytes{std::llround(std::lerp(value_at(before), value_at(after), along))};
        }
    }
    if (balance.has_ledger()) {
        const auto live = [&](Time at) {
            return static_cast<double>(point_at(scope.tracked(), at).value_or(Point{}).value);
        };
        // An untouched block counts at its site until a survey has seen it, so the ledger's own figure has to agree.
        const Bytes surveyed = balance.categories[Category::PythonObjects].value_or(Bytes{}) +
                               balance.categories[Category::NativeHeap].value_or(Bytes{});
        const double by_ledger = live(time) - static_cast<double>(surveyed.count);
        const Bytes unseen{std::llround(std::clamp(live(time) - std::lerp(live(before.time), live(after.time), along),
                                                   std::min(by_ledger, 0.0), std::max(by_ledger, 0.0)))};
        // One process's footprint stands from one survey to the next.
        settle(scope, along < 0.5 ? before.time : after.time, time, scope.whole_tree() ? unseen : Bytes{}, balance);
    }
    return balance;
}

std::vector<SegmentRow> segments_at(const Scope& scope, Time time) {
    std::unordered_map<ImageId, Pid> pids;
    for (const Image& image : scope.whole_tree() ? scope.images() : scope.capture().images()) {
        pids[image.id] = image.pid;
    }
    const std::vector<SegmentUse> uses = scope.capture().segment_uses_at(time);
    std::vector<SegmentRow> rows;
    for (Segment& segment : scope.capture().segments_at(time)) {
        SegmentRow row{.creator = segment.creator ? std::optional(pids[segment.creator]) : std::nullopt};
        for (const SegmentUse& use : std::ranges::equal_range(uses, segment.id, {}, &SegmentUse::segment)) {
            if (use.maps) {
                row.mapped_by.push_back(pids[use.image]);
            }
            if (use.holds) {
                row.held_by.push_back(pids[use.image]);
            }
        }
        row.segment = std::move(segment);
        const auto is_chosen = [&](Pid pid) { return std::ranges::count(scope.pids(), pid) > 0; };
        if (scope.whole_tree() || is_chosen(row.creator.value_or(Pid{})) ||
            std::ranges::any_of(row.mapped_by, is_chosen) || std::ranges::any_of(row.held_by, is_chosen)) {
            rows.push_back(std::move(row));
        }
    }
    return rows;
}

std::vector<SegmentRow> segments_left_behind(const Scope& scope) {
    if (!scope.whole_tree() || !scope.run().complete || ending_of(scope) == Ending::Open) {
        return {};
    }
    std::vector<SegmentRow> rows = segments_at(scope, scope.run().duration);
    std::erase_if(rows, [](const SegmentRow& row) {
        return row.segment.unlinked || row.segment.preexisting || !row.mapped_by.empty() || !row.held_by.empty();
    });
    return rows;
}

}  // namespace memtide::analysis
