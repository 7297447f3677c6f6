#pragma once

#include <vector>

#include "model/snapshot.hpp"
#include "store/sqlite.hpp"

namespace memtide::store {

/// A history of amounts per image and stack. The numbers are stored in captures.
enum class Track { Live = 0, Allocated = 1, LiveOnGpus = 2, AllocatedOnGpus = 3 };

struct TrackEntry {
    StackId stack;
    Amount amount;

    bool operator==(const TrackEntry&) const = default;
};

/// Sorts by stack, adds up repeats and drops what cancels out.
void normalise(std::vector<TrackEntry>& entries);

/// Takes normalised entries.
Blob encode_entries(std::span<const TrackEntry> entries);

/// By its own word, before anything is unpacked.
std::size_t unpacked_size(BlobView data);

/// A history needs neither blocks nor variances, which are half of the work.
enum class Columns { All, OnlyBytes };

/// Appends to `entries`. False if the data is malformed or unpacks to more than 64 MiB.
[[nodiscard]] bool decode_entries(BlobView data, std::vector<TrackEntry>& entries, Columns wanted = Columns::All);

}  // namespace memtide::store
