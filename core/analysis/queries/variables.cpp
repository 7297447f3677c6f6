#include "analysis/queries/variables.hpp"

#include <algorithm>

namespace memtide::analysis {
namespace {

/// A snapshot comes just before its own poll, so the last poll before a moment can be a whole interval old.
std::int64_t level_at(const Scope& scope, ImageId image, Time time) {
    if (scope.device().is_gpu) {
        return point_at(scope.capture().live_totals(image), time).value_or(Point{}).value;
    }
    const Series polls = scope.capture().series(Metric::Rss, {.image = image}, {time, time}, 1);
    const auto distance = [&](const Point& poll) { return std::chrono::abs(poll.time - time); };
    return polls.empty() ? 0 : std::ranges::min(polls, {}, distance).value;
}

const VariableSnapshot* snapshot_near(const Scope& scope, std::span<const VariableSnapshot> all, const Image& image,
                                      Time time) {
    const VariableSnapshot* before = nullptr;
    const VariableSnapshot* after = nullptr;
    for (const VariableSnapshot& each : all) {
        before = each.image == image.id && each.time <= time ? &each : before;
        after = each.image == image.id && each.time > time && after == nullptr ? &each : after;
    }
    if (before == nullptr || after == nullptr) {
        return before != nullptr ? before : after;
    }
    const std::int64_t level = level_at(scope, image.id, time);
    const auto distance_of = [&](const VariableSnapshot& snapshot) {
        return std::abs(level_at(scope, image.id, snapshot.time) - level);
    };
    const std::int64_t surplus = distance_of(*after) - distance_of(*before);
    // The earlier may have missed a value that was complete, or nearly so, but not yet assigned.
    const std::int64_t margin = std::max(level / 50, (after->total - before->total).count / 8);
    return (std::abs(surplus) < margin ? after->total > before->total : surplus < 0) ? after : before;
}

}  // namespace

VariableTable variables_near(const Scope& scope, Time time) {
    const std::vector<VariableSnapshot> all = scope.capture().variable_snapshots();
    VariableTable table;
    Bytes most{-1};
    for (const Image& image : all.empty() ? std::span<const Image>{} : std::span(scope.images())) {
        const bool is_running = image.started <= time && image.ended.value_or(Time::max()) >= time;
        const VariableSnapshot* snapshot = is_running ? snapshot_near(scope, all, image, time) : nullptr;
        if (snapshot == nullptr) {
            continue;
        }
        table.time = snapshot->total > most ? snapshot->time : table.time;
        most = std::max(most, snapshot->total);
        for (Variable& variable : scope.capture().variables_at(*snapshot)) {
            table.rows.push_back({std::move(variable), image.id, image.pid});
        }
        for (const Role role : all_roles) {
            table.roles[role] += snapshot->roles[role];
        }
    }
    std::ranges::stable_sort(table.rows, std::greater{}, [](const VariableRow& row) { return row.variable.bytes; });
    return table;
}

}  // namespace memtide::analysis
