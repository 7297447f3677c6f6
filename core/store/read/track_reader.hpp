#pragma once

#include <functional>

#include "store/track_codec.hpp"

namespace memtide::store {

using EntrySink = std::function<void(std::span<const TrackEntry>)>;

/// Like decode_entries, but throws an Error that names the capture.
void decode_or_fail(const Database& database, BlobView data, std::vector<TrackEntry>& entries,
                    Columns wanted = Columns::All);

/// Feeds `sink` with entries that add up to an image's state at `time`: a stored state, then the changes after it.
void replay_track(const Database& database, Track track, ImageId image, Time time, const EntrySink& sink);

}  // namespace memtide::store
