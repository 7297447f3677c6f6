#include "store/capture_writer.hpp"

// What censuses find.

namespace memtide::store {

void CaptureWriter::put_holder(const Holder& holder) {
    database_.run("REPLACE INTO holders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", holder.id, holder.image, holder.kind,
                  null_if_empty(holder.module), null_if_empty(holder.function), null_if_empty(holder.expression),
                  null_if_empty(holder.type), null_if_empty(holder.item_type), null_if_empty(holder.native_type),
                  null_if_empty(holder.item_size), holder.traits);
    database_.run("DELETE FROM holder_links WHERE holder = ?", holder.id);
    for (const HolderLink& link : holder.links) {
        // Stacks that differ only in their addresses have become one.
        database_.run(
            "INSERT INTO holder_links VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes, samples = samples + excluded.samples",
            holder.id, link.stack, link.bytes, link.samples);
    }
}

void CaptureWriter::add_holder_length(const HolderLength& length) {
    database_.run("REPLACE INTO holder_lengths VALUES (?, ?, ?)", length.holder, length.time, length.length);
}

void CaptureWriter::add_census(const Census& census) {
    database_.run("REPLACE INTO censuses VALUES (?, ?, ?)", census.image, census.time, census.objects);
    for (const TypeAmount& type : census.types) {
        database_.run("REPLACE INTO census_types VALUES (?, ?, ?, ?, ?)", census.image, census.time, type.type,
                      type.bytes, type.objects);
    }
}

void CaptureWriter::add_full_collection(const FullCollection& collection) {
    // A job that collects at every step has shown its pattern long before.
    constexpr std::int64_t most_collections = 20'000;
    if (++full_collections_ <= most_collections) {
        database_.run("REPLACE INTO full_collections VALUES (?, ?)", collection.image, collection.time);
    }
}

}  // namespace memtide::store
