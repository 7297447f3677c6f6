#include "store/tables.hpp"
#include "store/write/capture_writer.hpp"

// What censuses find.

namespace memtide::store {

void CaptureWriter::put_holder(const Holder& holder) {
    tables().holders.put(database_, holder);
    database_.run("DELETE FROM holder_links WHERE holder = ?", holder.id);
    for (const HolderLink& link : holder.links) {
        // Stacks that differ only in their addresses have become one.
        tables().holder_links.put(
            database_, {link, holder.id},
            "ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes, samples = samples + excluded.samples");
    }
}

void CaptureWriter::add_holder_length(const HolderLength& length) {
    tables().holder_lengths.put(database_, length);
}

void CaptureWriter::put_keeping_stack(const KeepingStack& stack) {
    tables().keeping_stacks.put(database_, stack);
}

void CaptureWriter::add_variables(const VariableSnapshot& snapshot) {
    tables().variable_snapshots.put(database_, snapshot);
    int rank = 0;
    for (const Variable& variable : snapshot.variables) {
        tables().variables.put(database_, {variable, snapshot.image, snapshot.time, rank++});
    }
}

void CaptureWriter::add_census(const Census& census) {
    tables().censuses.put(database_, census);
    for (const TypeAmount& type : census.types) {
        tables().census_types.put(database_, {type, census.image, census.time});
    }
}

void CaptureWriter::add_shutdown(const Shutdown& shutdown) {
    tables().shutdowns.put(database_, shutdown);
}

void CaptureWriter::add_full_collection(const FullCollection& collection) {
    // A job that collects at every step has shown its pattern long before.
    constexpr std::int64_t most_collections = 20'000;
    if (++full_collections_ <= most_collections) {
        tables().full_collections.put(database_, collection);
    }
}

}  // namespace memtide::store
