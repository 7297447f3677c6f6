#include "analysis/queries/variables.hpp"

#include <algorithm>

namespace memtide::analysis {
namespace {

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
    const auto level_at = [&](Time moment) {
        const Series levels = scope.device().is_gpu
                                  ? scope.capture().live_totals(image.id)
                                  : scope.capture().series(Metric::Rss, {.image = image.id}, {moment, moment}, 1);
        return point_at(levels, moment).value_or(Point{}).value;
    };
    const std::int64_t level = level_at(time);
    const std::int64_t surplus = std::abs(level_at(after->time) - level) - std::abs(level_at(before->time) - level);
    // On a level stretch, the earlier may have missed a value that was complete but not yet assigned.
    return (std::abs(surplus) < level / 50 ? after->total > before->total : surplus < 0) ? after : before;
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
