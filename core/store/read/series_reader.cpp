#include "store/read/series_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "store/tables.hpp"

namespace memtide::store {
namespace {

/// Finest first.
std::vector<LevelRow> read_levels(const Database& database) {
    std::vector<LevelRow> levels = tables().levels.read(database, "ORDER BY level LIMIT 32");
    if (levels.empty()) {
        database.fail_damaged("it has no zoom levels");
    }
    return levels;
}

/// The coarsest level that has the wanted detail, or failing that the finest that reaches back far enough.
std::size_t choose_level(std::span<const LevelRow> levels, TimeRange range, std::size_t points) {
    const Time wanted_width = range.length() / std::max<std::int64_t>(static_cast<std::int64_t>(points), 1);
    const Time from = std::max(range.from, Time{});
    std::size_t level = 0;
    while (level + 1 < levels.size() && (levels[level + 1].width <= wanted_width || levels[level].kept_from > from)) {
        ++level;
    }
    return level;
}

/// A time, a value and its two extremes for each metric, and the subject.
std::string select_for(std::span<const Metric> metrics, int format) {
    std::string columns;
    for (const Metric metric : metrics) {
        for (const char* suffix : {"", "_min", "_max"}) {
            columns += ", " + sql_of(metric, format, suffix);
        }
    }
    return fmt::format("SELECT time_us{}, image, gpu FROM {} WHERE level = ? AND time_us > ? AND time_us <= ? ",
                       columns, tables().samples_of(info_of(metrics.front()).family).name());
}

void add_row(const Query& row, std::vector<Series>& all) {
    const auto time = row.get<Time>(0);
    int column = 1;
    for (Series& series : all) {
        if (const auto value = row.maybe<std::int64_t>(column)) {
            series.push_back({time, *value, row.maybe<std::int64_t>(column + 1).value_or(*value),
                              row.maybe<std::int64_t>(column + 2).value_or(*value)});
        }
        column += 3;
    }
}

}  // namespace

const SeriesReader::Stretch* SeriesReader::shared_stretch(const Database& database, Stretch wanted,
                                                          std::size_t metric_count) {
    constexpr std::size_t most_kept = 6;
    const TimeRange range = wanted.range;
    const auto known = std::ranges::find_if(stretches_, [&](const Stretch& each) {
        // In floating point, since a range may be open at either end.
        const auto length = [](Time from, Time to) { return to_seconds(to) - to_seconds(from); };
        const double common = length(std::max(each.range.from, range.from), std::min(each.range.to, range.to));
        return each.select == wanted.select && each.level == wanted.level &&
               common > length(std::min(each.range.from, range.from), std::max(each.range.to, range.to)) / 2;
    });
    if (known == stretches_.end()) {
        stretches_.push_front(std::move(wanted));
        stretches_.resize(std::min(stretches_.size(), most_kept));
        return nullptr;
    }
    if (known->of_everyone ? known->range.from <= range.from && known->range.to >= range.to
                           : known->subject == wanted.subject) {
        return known->of_everyone ? &*known : nullptr;
    }
    const TimeRange both{std::min(known->range.from, range.from), std::max(known->range.to, range.to)};
    std::map<Subject, std::vector<Series>> everyone;
    const int subject_column = 1 + 3 * static_cast<int>(metric_count);
    for (Query row = database.query(known->select + "ORDER BY time_us", known->level, both.from, both.to);
         row.next();) {
        if (!row.is_null(1)) {
            const Subject subject{row.get<ImageId>(subject_column), row.get<GpuId>(subject_column + 1)};
            add_row(row, everyone.try_emplace(subject, metric_count).first->second);
        }
    }
    known->range = both;
    known->of_everyone = std::move(everyone);
    return &*known;
}

std::vector<Series> SeriesReader::read(const Database& database, std::span<const Metric> metrics, Subject subject,
                                       TimeRange range, std::size_t points) {
    const std::string select = select_for(metrics, format_of(database));
    const std::string select_own = fmt::format("{}AND image = ? AND gpu = ? AND ({}) IS NOT NULL ORDER BY time_us ",
                                               select, sql_of(metrics.front(), format_of(database)));
    std::vector<Series> all(metrics.size());
    const auto append = [&](const LevelRow& level, Time after, Time until, const char* order) {
        for (Query row = database.query(select_own + order, level.number, after, until, subject.image, subject.gpu);
             row.next();) {
            add_row(row, all);
        }
    };
    const auto append_range = [&](const LevelRow& level) {
        const Stretch* shared = shared_stretch(database, {select, level.number, range, subject}, metrics.size());
        if (shared == nullptr) {
            return append(level, range.from, range.to, "");
        }
        const auto own = shared->of_everyone->find(subject);
        for (std::size_t index = 0; index < all.size() && own != shared->of_everyone->end(); ++index) {
            std::ranges::copy_if(own->second[index], std::back_inserter(all[index]),
                                 [&](const Point& point) { return point.time > range.from && point.time <= range.to; });
        }
    };

    const std::vector<LevelRow> levels = read_levels(database);
    const std::size_t chosen = choose_level(levels, range, points);
    append(levels[chosen], Time::min(), range.from, "DESC LIMIT 1");
    // The newest samples have not filled a wide bucket yet, so finer levels supply the tail.
    for (std::size_t level = chosen + 1; level-- > 0;) {
        const Time after = all.front().empty() ? Time::min() : all.front().back().time;
        if (after >= range.to) {
            break;
        }
        if (level != chosen && after < range.from) {
            append(levels[level], after, range.from, "DESC LIMIT 1");
        }
        level == chosen ? append_range(levels[level])
                        : append(levels[level], std::max(after, range.from), range.to, "");
        append(levels[level], range.to, Time::max(), "LIMIT 1");
    }
    return all;
}

std::vector<Subject> read_subjects(const Database& database, Family family) {
    // The coarsest level has everyone but those whose first bucket is still open, and they are in the newest rows.
    const LevelRow coarsest = read_levels(database).back();
    const std::string sql = fmt::format(
        "SELECT image, gpu FROM {0}_samples WHERE level = ?1 UNION "
        "SELECT image, gpu FROM {0}_samples WHERE level = 0 AND time_us >= (SELECT duration_us FROM run) - ?2 UNION "
        "SELECT image, gpu FROM {0}_samples WHERE level = 1 AND time_us >= (SELECT duration_us FROM run) - 2 * ?2",
        name_of(family));
    std::vector<Subject> subjects;
    for (Query row = database.query(sql, coarsest.number, coarsest.width); row.next();) {
        subjects.push_back({row.get<ImageId>(0), row.get<GpuId>(1)});
    }
    return subjects;
}

}  // namespace memtide::store
