#pragma once

#include <array>
#include <map>

#include "model/metric.hpp"
#include "store/sqlite.hpp"

namespace memtide::store {

/// Writes every sample as it is, and again folded into ever wider buckets that keep its extremes.
class SeriesWriter {
public:
    static constexpr std::size_t level_count = 5;

    explicit SeriesWriter(Database& database);

    /// Samples of one family and subject must come in order of time.
    void add(const Sample& sample);
    /// Writes the open buckets of an image that has ended.
    void close(ImageId image);
    void close_all();
    /// Deletes fine rows that a coarser level has taken over.
    void expire(Time now);

private:
    struct Cell {
        std::int64_t last, min, max;
    };
    struct Bucket {
        Time time{};
        std::array<std::optional<Cell>, Sample::max_metrics> cells{};

        void absorb(const Bucket& later);
    };
    using Key = std::pair<Subject, Family>;
    using OpenBuckets = std::array<std::optional<Bucket>, level_count>;

    void write(const Key& key, std::size_t level, const Bucket& bucket);
    void write_open(const Key& key, const OpenBuckets& buckets);

    Database& database_;
    std::map<Key, OpenBuckets> open_;
    std::array<Time, level_count> kept_from_{};
};

}  // namespace memtide::store
