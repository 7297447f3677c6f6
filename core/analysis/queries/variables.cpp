#include "analysis/queries/variables.hpp"

#include <algorithm>

namespace memtide::analysis {
namespace {

using Readings = std::span<const VariableSnapshot>;

/// Without the pages of files, which come and go with no change to any variable.
Series polls_of(const Scope& scope, ImageId image, TimeRange range, std::size_t points) {
    return add(scope.capture().series(Metric::RssAnon, {.image = image}, range, points),
               scope.capture().series(Metric::RssShared, {.image = image}, range, points));
}

/// A snapshot comes just before its own poll, so the last poll before a moment can be a whole interval old.
std::int64_t level_at(const Scope& scope, ImageId image, Time time) {
    if (scope.device().is_gpu) {
        return point_at(scope.capture().live_totals(image), time).value_or(Point{}).value;
    }
    const Series polls = polls_of(scope, image, {time, time}, 1);
    const auto distance = [&](const Point& poll) { return std::chrono::abs(poll.time - time); };
    return polls.empty() ? 0 : std::ranges::min(polls, {}, distance).value;
}

/// `readings` are those of one image, in order of time. There is at least one.
Readings::iterator reading_beside(const Scope& scope, Readings readings, Time time) {
    const auto after = std::ranges::upper_bound(readings, time, {}, &VariableSnapshot::time);
    if (after == readings.begin() || after == readings.end()) {
        return after == readings.begin() ? after : after - 1;
    }
    const auto before = after - 1;
    const std::int64_t level = level_at(scope, after->image, time);
    const auto distance_of = [&](const VariableSnapshot& reading) {
        return std::abs(level_at(scope, reading.image, reading.time) - level);
    };
    const std::int64_t surplus = distance_of(*after) - distance_of(*before);
    return (std::abs(surplus) < level / 50 ? after->total > before->total : surplus < 0) ? after : before;
}

/// A value is assigned only once it is complete, so any number of readings can miss it while it fills. A later one
/// that names more is the better, if that memory was already there at `time` and has stayed.
const VariableSnapshot& reading_near(const Scope& scope, Readings readings, Time time) {
    const auto beside = reading_beside(scope, readings, time);
    if (scope.device().is_gpu) {
        return *beside;
    }
    const std::int64_t level = level_at(scope, beside->image, time);
    const auto fuller = std::find_if(beside + 1, readings.end(), [&](const VariableSnapshot& reading) {
        return (reading.total - beside->total).count > level / 50;
    });
    if (fuller == readings.end()) {
        return *beside;
    }
    const std::int64_t gain = (fuller->total - beside->total).count;
    const auto is_level = [&](std::int64_t size) { return std::abs(size - level) < gain / 4; };
    const TimeRange between{time, fuller->time};
    const Series polls = polls_of(scope, beside->image, between, 50);
    const bool has_stayed = gain < level && is_level(level_at(scope, beside->image, fuller->time)) &&
                            std::ranges::all_of(points_in(polls, between), is_level, &Point::value);
    return has_stayed ? *fuller : *beside;
}

}  // namespace

VariableTable variables_near(const Scope& scope, Time time) {
    const std::vector<VariableSnapshot> all = scope.capture().variable_snapshots();
    VariableTable table;
    Bytes most{-1};
    for (const Image& image : all.empty() ? std::span<const Image>{} : std::span(scope.images())) {
        const bool is_running = image.started <= time && image.ended.value_or(Time::max()) >= time;
        std::vector<VariableSnapshot> own;
        std::ranges::copy_if(is_running ? Readings(all) : Readings(), std::back_inserter(own),
                             [&](const VariableSnapshot& each) { return each.image == image.id; });
        if (own.empty()) {
            continue;
        }
        const VariableSnapshot& snapshot = reading_near(scope, own, time);
        table.time = snapshot.total > most ? snapshot.time : table.time;
        most = std::max(most, snapshot.total);
        for (Variable& variable : scope.capture().variables_at(snapshot)) {
            table.rows.push_back({std::move(variable), image.id, image.pid});
        }
        for (const Role role : all_roles) {
            table.roles[role] += snapshot.roles[role];
        }
    }
    std::ranges::stable_sort(table.rows, std::greater{}, [](const VariableRow& row) { return row.variable.bytes; });
    return table;
}

}  // namespace memtide::analysis
