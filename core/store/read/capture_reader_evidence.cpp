#include "store/read/capture_reader.hpp"
#include "store/tables.hpp"

// What findings draw on beside series and stacks: segments, listings, requests, steps, marks, loops and output.

namespace memtide::store {

std::vector<Segment> CaptureReader::segments_at(Time time) const {
    return tables().segments.read(
        *database_, "WHERE appeared_us <= ?1 AND (vanished_us IS NULL OR vanished_us > ?1) ORDER BY bytes DESC, id",
        time);
}

std::vector<SegmentUse> CaptureReader::segment_uses_at(Time time) const {
    return tables().segment_uses.read(
        *database_, "WHERE from_us <= ?1 AND (until_us IS NULL OR until_us > ?1) ORDER BY segment, image", time);
}

Listing CaptureReader::listing_at(ImageId image, ListingKind kind, Time time) const {
    const std::vector<ListingRow> rows = tables().listings.read(
        *database_,
        "WHERE image = ?1 AND kind = ?2 "
        "AND time_us = (SELECT max(time_us) FROM listings WHERE image = ?1 AND kind = ?2 AND time_us <= ?3) "
        "ORDER BY rank",
        image, kind, time);
    return {image, kind, rows.empty() ? Time{} : rows.front().time, {rows.begin(), rows.end()}};
}

std::vector<Request> CaptureReader::requests() const {
    return tables().requests.read(*database_, "ORDER BY time_us DESC");
}

std::pair<std::optional<Step>, std::optional<Step>> CaptureReader::steps_around(Time time) const {
    return {tables().steps.find(*database_, "WHERE time_us <= ? ORDER BY time_us DESC", time),
            tables().steps.find(*database_, "WHERE time_us > ? ORDER BY time_us", time)};
}

std::vector<Mark> CaptureReader::marks() const {
    return tables().marks.read(*database_, "ORDER BY time_us, id");
}

std::vector<Step> CaptureReader::steps() const {
    return tables().steps.read(*database_, "ORDER BY time_us");
}

std::vector<Loop> CaptureReader::loops() const {
    return tables().loops.read(*database_, "ORDER BY image, number");
}

std::vector<LoopCount> CaptureReader::counts_of(const Loop& loop) const {
    return tables().loop_counts.read(*database_, "WHERE image = ? AND loop = ? ORDER BY time_us", loop.image,
                                     loop.number);
}

std::pair<std::optional<LoopCount>, std::optional<LoopCount>> CaptureReader::counts_around(const Loop& loop,
                                                                                           Time time) const {
    const auto find = [&](const std::string& clause) {
        return tables().loop_counts.find(*database_, "WHERE image = ? AND loop = ? AND " + clause, loop.image,
                                         loop.number, time);
    };
    return {find("time_us <= ? ORDER BY time_us DESC"), find("time_us > ? ORDER BY time_us")};
}

std::vector<FoundPhase> CaptureReader::found_phases() const {
    return tables().phases.read(*database_, "ORDER BY image, from_us, depth");
}

bool CaptureReader::has_output() const {
    return tables().output.find(*database_, "").has_value();
}

std::vector<PrintedLine> CaptureReader::output() const {
    return tables().output.read(*database_, "ORDER BY line LIMIT 100000");
}

}  // namespace memtide::store
