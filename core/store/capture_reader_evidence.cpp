#include "store/capture_reader.hpp"
#include "store/sqlite.hpp"

// What findings draw on beside series and stacks: segments, listings, requests, steps, marks and output.

namespace memtide::store {

std::vector<Segment> CaptureReader::segments_at(Time time) const {
    std::vector<Segment> segments;
    for (Query row = database_->query(
             "SELECT id, kind, name, bytes, unlinked, preexisting, creator, appeared_us, vanished_us FROM segments "
             "WHERE appeared_us <= ?1 AND (vanished_us IS NULL OR vanished_us > ?1) ORDER BY bytes DESC, id",
             time);
         row.next();) {
        segments.push_back({row.get<SegmentId>(0), row.code(1, SegmentKind::Anonymous), row.text(2), row.get<Bytes>(3),
                            row.get<bool>(4), row.get<bool>(5), row.get<ImageId>(6), row.get<Time>(7),
                            row.maybe<Time>(8)});
    }
    return segments;
}

std::vector<SegmentUse> CaptureReader::segment_uses_at(Time time) const {
    std::vector<SegmentUse> uses;
    for (Query row =
             database_->query("SELECT segment, image, maps, holds, from_us, until_us FROM segment_uses "
                              "WHERE from_us <= ?1 AND (until_us IS NULL OR until_us > ?1) ORDER BY segment, image",
                              time);
         row.next();) {
        uses.push_back({row.get<SegmentId>(0), row.get<ImageId>(1), row.get<bool>(2), row.get<bool>(3),
                        row.get<Time>(4), row.maybe<Time>(5)});
    }
    return uses;
}

Listing CaptureReader::listing_at(ImageId image, ListingKind kind, Time time) const {
    Listing listing{image, kind};
    for (Query row = database_->query(
             "SELECT time_us, name, amount, start_address, end_address FROM listings WHERE image = ?1 AND kind = ?2 "
             "AND time_us = (SELECT max(time_us) FROM listings WHERE image = ?1 AND kind = ?2 AND time_us <= ?3) "
             "ORDER BY rank",
             image, kind, time);
         row.next();) {
        listing.time = row.get<Time>(0);
        listing.entries.push_back({row.text(1), row.integer(2), row.get<std::uint64_t>(3), row.get<std::uint64_t>(4)});
    }
    return listing;
}

std::vector<Request> CaptureReader::requests() const {
    std::vector<Request> requests;
    for (Query row =
             database_->query("SELECT image, refused, time_us, bytes, stack FROM requests ORDER BY time_us DESC");
         row.next();) {
        requests.push_back(
            {row.get<ImageId>(0), row.get<bool>(1), row.get<Time>(2), row.get<Bytes>(3), row.get<StackId>(4)});
    }
    return requests;
}

std::pair<std::optional<Step>, std::optional<Step>> CaptureReader::steps_around(Time time) const {
    const auto nearest = [&](const std::string& condition) -> std::optional<Step> {
        Query row = database_->query("SELECT time_us, count, number, late FROM steps WHERE " + condition, time);
        if (!row.next()) {
            return std::nullopt;
        }
        return Step{row.get<Time>(0), row.integer(1), row.maybe<std::int64_t>(2), row.get<bool>(3)};
    };
    return {nearest("time_us <= ? ORDER BY time_us DESC LIMIT 1"), nearest("time_us > ? ORDER BY time_us LIMIT 1")};
}

std::vector<Mark> CaptureReader::marks() const {
    std::vector<Mark> marks;
    for (Query row = database_->query("SELECT time_us, kind, label, late FROM marks ORDER BY time_us, id");
         row.next();) {
        marks.push_back({row.get<Time>(0), row.code(1, MarkKind::Restart), row.text(2), row.get<bool>(3)});
    }
    return marks;
}

std::vector<Step> CaptureReader::steps() const {
    std::vector<Step> steps;
    for (Query row = database_->query("SELECT time_us, count, number, late FROM steps ORDER BY time_us"); row.next();) {
        steps.push_back({row.get<Time>(0), row.integer(1), row.maybe<std::int64_t>(2), row.get<bool>(3)});
    }
    return steps;
}

std::vector<PrintedLine> CaptureReader::output() const {
    std::vector<PrintedLine> lines;
    for (Query row = database_->query("SELECT line, time_us, text FROM output ORDER BY line LIMIT 100000");
         row.next();) {
        lines.push_back({row.integer(0), row.get<Time>(1), row.text(2)});
    }
    return lines;
}

}  // namespace memtide::store
