#include "store/write/track_writer.hpp"

#include "store/read/track_reader.hpp"
#include "store/tables.hpp"

namespace memtide::store {
namespace {

/// A row's other columns and index entries.
constexpr std::int64_t row_overhead = 72;

Bytes stored_size(BlobView data) {
    return {std::ssize(data) + row_overhead};
}

/// Reading any moment then costs at most three states' worth, and states take at most a third of the space.
bool too_long(Bytes chain, Bytes state_size) {
    return chain.count > std::max(2 * state_size.count, 64 * kib);
}

}  // namespace

void TrackWriter::append(ImageId image, Time since, Time time, std::span<const TrackEntry> entries) {
    if (entries.empty()) {
        return;
    }
    Chain& chain = chains_[image];
    for (const TrackEntry& entry : entries) {
        chain.total += entry.amount.bytes;
    }
    chain.since_state += insert_change(image, since, time, chain.total, entries);
    if (too_long(chain.since_state, chain.state_size)) {
        const Bytes before = size_;
        insert_state(image, time);
        chain.state_size = size_ - before;
        chain.since_state = {};
    }
}

void TrackWriter::merge(Time after, Time until) {
    struct Merged {
        Time since = Time::max();
        std::int64_t total = 0;
        std::vector<TrackEntry> entries;
    };
    std::map<ImageId, Merged> images;
    for (Query row = database_.query("SELECT image, since_us, total, data FROM track_changes "
                                     "WHERE track = ? AND time_us > ? AND time_us <= ? ORDER BY time_us",
                                     track_, after, until);
         row.next();) {
        Merged& merged = images[row.get<ImageId>(0)];
        merged.since = std::min(merged.since, row.get<Time>(1));
        merged.total = row.integer(2);
        decode_or_fail(database_, row.blob(3), merged.entries);
        size_ -= stored_size(row.blob(3));
    }
    database_.run("DELETE FROM track_changes WHERE track = ? AND time_us > ? AND time_us <= ?", track_, after, until);
    for (auto& [image, merged] : images) {
        normalise(merged.entries);
        if (!merged.entries.empty()) {
            insert_change(image, merged.since, until, merged.total, merged.entries);
        }
        restate(image, after, until);
    }
}

Bytes TrackWriter::insert_change(ImageId image, Time since, Time time, std::int64_t total,
                                 std::span<const TrackEntry> entries) {
    const Blob data = encode_entries(entries);
    tables().track_changes.insert(database_, track_, image, time, since, total, data);
    size_ += stored_size(data);
    return stored_size(data);
}

void TrackWriter::insert_state(ImageId image, Time time) {
    std::vector<TrackEntry> state;
    replay_track(database_, track_, image, time, [&](std::span<const TrackEntry> entries) {
        state.insert(state.end(), entries.begin(), entries.end());
    });
    normalise(state);
    const Blob data = encode_entries(state);
    tables().track_states.insert(database_, track_, image, time, data);
    size_ += stored_size(data);
}

void TrackWriter::restate(ImageId image, Time after, Time until) {
    Bytes state_size;
    for (Query row = database_.query("DELETE FROM track_states WHERE track = ? AND image = ? AND time_us > ? "
                                     "AND time_us <= ? RETURNING length(data)",
                                     track_, image, after, until);
         row.next();) {
        state_size = Bytes{row.integer(0) + row_overhead};
        size_ -= state_size;
    }
    if (state_size == Bytes{}) {
        return;
    }
    const auto previous = database_.scalar<Time>(
        "SELECT max(time_us) FROM track_states WHERE track = ? AND image = ? AND time_us < ?", track_, image, until);
    const auto next = database_.scalar<Time>(
        "SELECT min(time_us) FROM track_states WHERE track = ? AND image = ? AND time_us > ?", track_, image, until);
    // The newest state is always replaced, since the chain that is still growing counts from it.
    if (!next || too_long(size_of_changes(image, previous.value_or(Time::min()), *next - Time{1}), state_size)) {
        insert_state(image, until);
    }
}

Bytes TrackWriter::size_of_changes(ImageId image, Time after, Time until) const {
    return database_
        .scalar<Bytes>(
            "SELECT sum(length(data) + ?) FROM track_changes "
            "WHERE track = ? AND image = ? AND time_us > ? AND time_us <= ?",
            row_overhead, track_, image, after, until)
        .value_or(Bytes{});
}

}  // namespace memtide::store
