#include "analysis/queries/periods.hpp"

#include <algorithm>
#include <map>

#include "model/text.hpp"

namespace memtide::analysis {
namespace {

void add_period(const Period& period, const Series& footprint, PeriodRow& row) {
    row.range = {row.count++ == 0 ? period.range.from : row.range.from, std::max(row.range.to, period.range.to)};
    row.length += period.range.length();
    const auto last = point_at(footprint, period.range.to);
    if (!last) {
        return;
    }
    const Point first = point_at(footprint, period.range.from).value_or(Point{});
    // A point's extremes are those since the point before.
    const auto highest = highest_point(points_in(footprint, {period.range.from + Time{1}, period.range.to}));
    row.peak = std::max(row.peak.value_or(Bytes{}), Bytes{std::max(first.value, highest.value_or(first).max)});
    row.growth = row.growth.value_or(Bytes{}) + Bytes{last->value - first.value};
}

}  // namespace

PeriodTables period_tables(const Scope& scope) {
    constexpr std::size_t detail = 4000;
    const store::CaptureReader& capture = scope.capture();
    const std::vector<Mark> marks = capture.marks();
    const Loops loops(capture);
    const Phases phases = phases_in(capture, marks, loops);
    const Epochs epochs = epochs_in(capture, marks, loops);
    const TimeRange life = scope.lifetime();
    const Series footprint =
        phases.periods.empty() && epochs.periods.empty() ? Series{} : scope.footprint(life, detail);

    PeriodTables tables;
    std::map<std::string, std::size_t> rows;
    for (const Period& period : phases.periods) {
        if (period.range.touches(life)) {
            // The user's labels are often numbered, while a number in a found name tells two functions or cells apart.
            const std::string kind = phases.were_given ? without_numbers(period.name) : period.name;
            const auto [entry, added] = rows.try_emplace(kind, tables.phases.size());
            PeriodRow& row = added ? tables.phases.emplace_back(PeriodRow{period.name}) : tables.phases[entry->second];
            row.name = row.name == period.name ? row.name : kind;
            add_period(period, footprint, row);
        }
    }
    for (const Period& period : epochs.periods) {
        if (period.range.touches(life)) {
            add_period(period, footprint, tables.epochs.emplace_back(PeriodRow{period.name}));
        }
    }
    return tables;
}

}  // namespace memtide::analysis
