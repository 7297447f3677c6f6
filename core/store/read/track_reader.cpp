#include "store/read/track_reader.hpp"

#include <utility>

namespace memtide::store {

void decode_or_fail(const Database& database, BlobView data, std::vector<TrackEntry>& entries, Columns wanted) {
    // No snapshot has more entries than the file has stacks, and each of those takes more room there.
    const std::size_t size = unpacked_size(data);
    database.allow_for(size);
    if (std::cmp_greater(size, std::max(database.file_size(), mib)) || !decode_entries(data, entries, wanted)) {
        database.fail_damaged("a snapshot cannot be decoded");
    }
}

void replay_track(const Database& database, Track track, ImageId image, Time time, const EntrySink& sink) {
    std::vector<TrackEntry> entries;
    const auto feed = [&](BlobView data) {
        entries.clear();
        decode_or_fail(database, data, entries);
        sink(entries);
    };

    Time base = Time::min();
    Query state = database.query(
        "SELECT time_us, data FROM track_states WHERE track = ? AND image = ? AND time_us <= ? "
        "ORDER BY time_us DESC LIMIT 1",
        track, image, time);
    if (state.next()) {
        base = state.get<Time>(0);
        feed(state.blob(1));
    }
    Query change =
        database.query("SELECT data FROM track_changes WHERE track = ? AND image = ? AND time_us > ? AND time_us <= ?",
                       track, image, base, time);
    while (change.next()) {
        feed(change.blob(0));
    }
}

}  // namespace memtide::store
