#include <algorithm>

#include "store/capture_reader.hpp"
#include "store/sqlite.hpp"

// What censuses have found.

namespace memtide::store {
namespace {

std::optional<Point> next_length(Query& row) {
    return row.next() ? std::optional(Point{row.get<Time>(0), row.integer(1), row.integer(1), row.integer(1)})
                      : std::nullopt;
}

}  // namespace

std::vector<Holder> CaptureReader::holders() const {
    std::vector<Holder> holders;
    for (Query row = database_->query("SELECT id, image, kind, module, function, expression, type, item_type, "
                                      "native_type, item_bytes, traits FROM holders ORDER BY id");
         row.next();) {
        holders.push_back({row.get<HolderId>(0), row.get<ImageId>(1),
                           row.code(2, HolderKind::GarbageWhileCollectorIsOff), row.text(3), row.text(4), row.text(5),
                           row.text(6), row.text(7), row.text(8), row.get<Bytes>(9), row.get<std::uint32_t>(10)});
    }
    for (Query row = database_->query("SELECT holder, stack, bytes, samples FROM holder_links"); row.next();) {
        const auto holder = std::ranges::lower_bound(holders, row.get<HolderId>(0), {}, &Holder::id);
        if (holder == holders.end() || holder->id != row.get<HolderId>(0)) {
            database_->fail_damaged("a holder is missing");
        }
        holder->links.push_back({row.get<StackId>(1), row.get<Bytes>(2), row.integer(3)});
    }
    return holders;
}

Series CaptureReader::lengths_of(HolderId holder, TimeRange range) const {
    Series lengths;
    Query row = database_->query(
        "SELECT time_us, length FROM holder_lengths WHERE holder = ? AND time_us BETWEEN ? AND ? ORDER BY time_us",
        holder, range.from, range.to);
    while (const auto length = next_length(row)) {
        lengths.push_back(*length);
    }
    return lengths;
}

std::optional<Point> CaptureReader::length_at(HolderId holder, Time time) const {
    Query row = database_->query(
        "SELECT time_us, length FROM holder_lengths WHERE holder = ? AND time_us <= ? ORDER BY time_us DESC LIMIT 1",
        holder, time);
    return next_length(row);
}

std::optional<Point> CaptureReader::first_length_of(HolderId holder) const {
    Query row = database_->query("SELECT time_us, length FROM holder_lengths WHERE holder = ? ORDER BY time_us LIMIT 1",
                                 holder);
    return next_length(row);
}

std::vector<Census> CaptureReader::censuses() const {
    std::vector<Census> censuses;
    for (Query row = database_->query("SELECT image, time_us, objects FROM censuses ORDER BY time_us"); row.next();) {
        censuses.push_back({row.get<ImageId>(0), row.get<Time>(1), row.integer(2)});
    }
    return censuses;
}

std::vector<TypeAmount> CaptureReader::types_at(const Census& census) const {
    std::vector<TypeAmount> types;
    for (Query row = database_->query("SELECT type, bytes, objects FROM census_types WHERE image = ? AND time_us = ?",
                                      census.image, census.time);
         row.next();) {
        types.push_back({row.text(0), row.get<Bytes>(1), row.integer(2)});
    }
    return types;
}

std::vector<FullCollection> CaptureReader::full_collections() const {
    std::vector<FullCollection> collections;
    for (Query row = database_->query("SELECT image, time_us FROM full_collections ORDER BY time_us"); row.next();) {
        collections.push_back({row.get<ImageId>(0), row.get<Time>(1)});
    }
    return collections;
}

}  // namespace memtide::store
