#pragma once

#include <list>
#include <map>

#include "model/metric.hpp"
#include "store/sqlite.hpp"

namespace memtide::store {

/// Reads series for one consistent view of a capture.
///
/// The rows of all processes lie together in order of time, so reading one process goes through those of all. When a
/// second one is asked for, all are therefore read at once and kept for the next.
class SeriesReader {
public:
    /// See CaptureReader::series_together.
    std::vector<Series> read(const Database& database, std::span<const Metric> metrics, Subject subject,
                             TimeRange range, std::size_t points);

private:
    /// The rows of one level that lie after `range.from`, up to `range.to`.
    struct Stretch {
        std::string select;
        int level = 0;
        TimeRange range;
        /// Who it was first asked for.
        Subject subject;
        std::optional<std::map<Subject, std::vector<Series>>> of_everyone;
    };

    /// Null if it is cheaper to read the one subject.
    const Stretch* shared_stretch(const Database& database, Stretch wanted, std::size_t metric_count);

    /// The latest first.
    std::list<Stretch> stretches_;
};

std::vector<Subject> read_subjects(const Database& database, Family family);

}  // namespace memtide::store
