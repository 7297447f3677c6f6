#include "store/write/series_writer.hpp"

#include <fmt/core.h>

#include "store/tables.hpp"

namespace memtide::store {
namespace {

using namespace std::chrono_literals;

struct LevelPlan {
    Time width;
    Time retention;
};

constexpr Time for_ever = Time::max();
constexpr std::array<LevelPlan, SeriesWriter::level_count> levels{{
    {0s, 10min},
    {1s, 1h},
    {10s, 6h},
    {30s, 7 * 24h},
    {300s, for_ever},
}};

}  // namespace

void SeriesWriter::Bucket::absorb(const Bucket& later) {
    time = later.time;
    for (std::size_t slot = 0; slot < cells.size(); ++slot) {
        if (const auto& next = later.cells[slot]) {
            const Cell earlier = cells[slot].value_or(*next);
            cells[slot] = Cell{next->last, std::min(earlier.min, next->min), std::max(earlier.max, next->max)};
        }
    }
}

SeriesWriter::SeriesWriter(Database& database) : database_(database) {
    for (std::size_t level = 0; level < levels.size(); ++level) {
        tables().levels.put(database_, {static_cast<int>(level), levels[level].width});
    }
}

void SeriesWriter::add(const Sample& sample) {
    Bucket single{.time = sample.time};
    for (std::size_t slot = 0; slot < single.cells.size(); ++slot) {
        if (const auto& value = sample.values[slot]) {
            single.cells[slot] =
                Cell{*value, *value, slot == 0 ? std::max(*value, sample.spike.value_or(*value)) : *value};
        }
    }
    const Key key{sample.subject, sample.family};
    write(key, 0, single);

    OpenBuckets& buckets = open_[key];
    for (std::size_t level = 1; level < levels.size(); ++level) {
        auto& bucket = buckets[level];
        if (bucket && bucket->time / levels[level].width == sample.time / levels[level].width) {
            bucket->absorb(single);
            continue;
        }
        if (bucket) {
            write(key, level, *bucket);
        }
        bucket = single;
    }
}

void SeriesWriter::close(ImageId image) {
    auto entry = open_.lower_bound({Subject{.image = image}, Family{}});
    while (entry != open_.end() && entry->first.first.image == image) {
        write_open(entry->first, entry->second);
        entry = open_.erase(entry);
    }
}

void SeriesWriter::close_all() {
    for (const auto& [key, buckets] : open_) {
        write_open(key, buckets);
    }
    open_.clear();
}

void SeriesWriter::expire(Time now) {
    for (std::size_t level = 0; level + 1 < levels.size() && now > levels[level].retention; ++level) {
        // On a border of the next level's buckets, so that the two levels meet without gap or overlap.
        const Time step = levels[level + 1].width * 10;
        const Time horizon = (now - levels[level].retention) / step * step;
        if (horizon <= kept_from_[level]) {
            continue;
        }
        // A subject that has fallen silent still has its last samples in an open bucket.
        for (auto& [key, buckets] : open_) {
            if (auto& bucket = buckets[level + 1]; bucket && bucket->time < horizon) {
                write(key, level + 1, *bucket);
                bucket.reset();
            }
        }
        for (const Family family : all_families) {
            database_.run(fmt::format("DELETE FROM {}_samples WHERE level = ? AND time_us < ?", name_of(family)), level,
                          horizon);
        }
        database_.run("UPDATE levels SET kept_from_us = ? WHERE level = ?", horizon, level);
        kept_from_[level] = horizon;
    }
}

void SeriesWriter::write(const Key& key, std::size_t level, const Bucket& bucket) {
    const auto& [subject, family] = key;
    Query insert =
        database_.query(tables().samples_of(family).insertion(), level, bucket.time, subject.image, subject.gpu);
    const auto* cell = bucket.cells.begin();
    for (const MetricInfo& metric : metrics_of(family)) {
        const auto unless_last = [&](std::int64_t Cell::* extreme) {
            return *cell && (**cell).*extreme != (*cell)->last ? std::optional((**cell).*extreme) : std::nullopt;
        };
        insert.bind(*cell ? std::optional((*cell)->last) : std::nullopt);
        if (metric.gauge) {
            insert.bind(unless_last(&Cell::min));
            insert.bind(unless_last(&Cell::max));
        }
        ++cell;
    }
    insert.next();
}

void SeriesWriter::write_open(const Key& key, const OpenBuckets& buckets) {
    for (std::size_t level = 1; level < levels.size(); ++level) {
        if (buckets[level]) {
            write(key, level, *buckets[level]);
        }
    }
}

}  // namespace memtide::store
