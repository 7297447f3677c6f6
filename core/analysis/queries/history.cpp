#include "analysis/queries/history.hpp"

#include <algorithm>
#include <limits>

namespace memtide::analysis {

std::vector<Series> live_histories(const Scope& scope, std::span<const std::vector<StackId>> groups, TimeRange range) {
    return live_histories(scope, scope.images(), groups, range);
}

std::vector<Series> live_histories(const Scope& scope, std::span<const Image> images,
                                   std::span<const std::vector<StackId>> groups, TimeRange range) {
    Series moments;
    for (const Point& point : points_around(scope.tracked(), range)) {
        moments.push_back({.time = point.time});
    }
    std::vector<Series> histories(groups.size(), moments);
    if (moments.empty() || groups.empty()) {
        return histories;
    }
    // Small, since every change is looked up in it.
    constexpr auto no_group = std::numeric_limits<std::uint32_t>::max();
    std::vector<std::uint32_t> group_of;
    for (std::size_t group = 0; group < groups.size(); ++group) {
        for (const StackId stack : groups[group]) {
            group_of.resize(std::max(group_of.size(), index_of(stack) + 1), no_group);
            group_of[index_of(stack)] = static_cast<std::uint32_t>(group);
        }
    }

    // Changes first, and their running sums afterwards.
    const auto moment_from = [&](Time time) {
        return static_cast<std::size_t>(std::ranges::lower_bound(moments, time, {}, &Point::time) - moments.begin());
    };
    for (const Image& image : images) {
        const Time last = std::min(moments.back().time, image.ended.value_or(Time::max()));
        if (!image.probed || last < moments.front().time) {
            continue;
        }
        std::vector<std::int64_t> held(groups.size());
        std::size_t moment = 0;
        scope.capture().replay_live(
            image.id, {moments.front().time, last}, [&](Time time, StackId stack, Bytes change) {
                const std::uint32_t group = index_of(stack) < group_of.size() ? group_of[index_of(stack)] : no_group;
                if (group != no_group) {
                    moment = moments[moment].time == time ? moment : moment_from(time);
                    histories[group][moment].value += change.count;
                    held[group] += change.count;
                }
            });
        const std::size_t gone = moment_from(last + Time{1});
        for (std::size_t group = 0; group < groups.size() && gone < moments.size(); ++group) {
            histories[group][gone].value -= held[group];
        }
    }
    for (Series& history : histories) {
        std::int64_t sum = 0;
        for (Point& point : history) {
            sum += point.value;
            point = {point.time, sum, sum, sum};
        }
    }
    return histories;
}

}  // namespace memtide::analysis
