#pragma once

#include <unordered_map>

#include "store/track_codec.hpp"

namespace memtide::store {

/// Stores one track as a chain of changes per image, with a full state wherever the chain would get long to read.
class TrackWriter {
public:
    TrackWriter(Database& database, Track track) : database_(database), track_(track) {}

    /// Stores what changed in (since, time]. Takes normalised entries.
    void append(ImageId image, Time since, Time time, std::span<const TrackEntry> entries);

    /// Folds every change in (after, until] into one per image at `until`. The states at both times stay exact.
    void merge(Time after, Time until);

    /// An estimate of the space that the track takes in the file.
    Bytes size() const { return size_; }

private:
    struct Chain {
        std::int64_t total = 0;
        /// What a reader must go through after the newest state.
        Bytes since_state;
        Bytes state_size;
    };

    Bytes insert_change(ImageId image, Time since, Time time, std::int64_t total, std::span<const TrackEntry> entries);
    void insert_state(ImageId image, Time time);
    /// After a merge: the states inside it are void, and the chain around it may need a new one.
    void restate(ImageId image, Time after, Time until);
    Bytes size_of_changes(ImageId image, Time after, Time until) const;

    Database& database_;
    Track track_;
    std::unordered_map<ImageId, Chain> chains_;
    Bytes size_;
};

}  // namespace memtide::store
