#include "store/write/capture_writer.hpp"

#include <fmt/core.h>

#include <thread>

#include "store/schema.hpp"

namespace memtide::store {
namespace {

/// Nothing waits for the disk until `begin_transaction()`.
void configure(Database& database, Storage storage) {
    database.execute("PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF; PRAGMA auto_vacuum = INCREMENTAL");
    // A journal that stays tells readers that the file is in use, as the log does. Without spilling, the main file is
    // touched only during a commit.
    database.execute(
        storage == Storage::Local
            ? "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 16000000"
            : "PRAGMA journal_mode = TRUNCATE; PRAGMA cache_spill = OFF");
}

/// The job waits for the first commit, and nothing is at stake yet, so that one does not wait for the disk.
Database& begin_capture(Database& database, Storage storage) {
    configure(database, storage);
    database.execute("BEGIN IMMEDIATE");
    create_schema(database);
    return database;
}

}  // namespace

CaptureWriter::CaptureWriter(const std::filesystem::path& path, const RunInfo& run, SnapshotBudget budget,
                             std::string_view socket, Storage storage)
    : storage_(storage),
      database_(path.string(), access_for(storage)),
      series_(begin_capture(database_, storage)),
      stacks_(database_),
      snapshots_(database_, tables().host_blocks, stacks_, budget),
      lives_(database_, tables().host_blocks.lives, budget.lives),
      gpu_snapshots_(database_, tables().gpu_blocks, stacks_, budget),
      gpu_lives_(database_, tables().gpu_blocks.lives, budget.lives) {
    RunInfo begun = run;
    begun.complete = false;
    begun.exit = {};
    tables().run.put(database_, begun);
    tables().recorder.insert(database_, socket);
    commit(Time{});
}

void CaptureWriter::put_image(const Image& image) {
    tables().images.put(database_, image);
    if (image.ended) {
        series_.close(image.id);
    }
}

void CaptureWriter::put_gpu(const Gpu& gpu) {
    tables().gpus.put(database_, gpu);
}

void CaptureWriter::put_gpu_error(const GpuError& error) {
    tables().gpu_errors.put(database_, error);
    if (!error.went_on || !error.map.empty()) {
        database_.run("DELETE FROM gpu_error_maps WHERE image = ? AND gpu = ?", error.image, error.gpu);
    }
    int rank = 0;
    for (const GpuExtent& extent : error.map) {
        tables().gpu_error_maps.put(database_, {extent, error.image, error.gpu, rank++});
    }
}

void CaptureWriter::add_gpu_map(const GpuMap& map) {
    int rank = 0;
    for (const GpuExtent& extent : map.extents) {
        tables().gpu_maps.put(database_, {{extent, map.image, map.gpu, rank++}, map.time});
    }
}

void CaptureWriter::put_notice(std::string_view topic, std::string_view text) {
    tables().notices.put(database_, {std::string(topic), std::string(text)},
                         "ON CONFLICT DO UPDATE SET text = excluded.text");
}

void CaptureWriter::add_histograms(std::span<const HistogramBucket> buckets) {
    for (const HistogramBucket& bucket : buckets) {
        tables().histograms.put(database_, bucket, "ON CONFLICT DO UPDATE SET blocks = blocks + excluded.blocks");
    }
}

void CaptureWriter::put_segment(const Segment& segment) {
    // A data loader makes a few for every batch.
    constexpr std::int64_t most_brief_segments = 5000;
    const bool brief = segment.vanished && *segment.vanished - segment.appeared < std::chrono::minutes(1);
    if (brief && ++brief_segments_ > most_brief_segments) {
        database_.run("DELETE FROM segments WHERE id = ?", segment.id);
        database_.run("DELETE FROM segment_uses WHERE segment = ?", segment.id);
        return;
    }
    tables().segments.put(database_, segment);
}

void CaptureWriter::put_segment_use(const SegmentUse& use) {
    tables().segment_uses.put(database_, use);
}

void CaptureWriter::add_listing(const Listing& listing) {
    int rank = 0;
    for (const ListingEntry& entry : listing.entries) {
        tables().listings.put(database_, {entry, listing.image, listing.kind, listing.time, ++rank});
    }
}

void CaptureWriter::put_request(const Request& request) {
    tables().requests.put(database_, request);
}

void CaptureWriter::add_step(const Step& step) {
    tables().steps.put(database_, step);
}

void CaptureWriter::put_loop(const Loop& loop) {
    tables().loops.put(database_, loop);
}

void CaptureWriter::put_phase(const FoundPhase& phase) {
    tables().phases.put(database_, phase);
}

void CaptureWriter::add_loop_count(const LoopCount& count) {
    tables().loop_counts.put(database_, count);
}

void CaptureWriter::add_mark(const Mark& mark) {
    tables().marks.put(database_, mark);
}

void CaptureWriter::add_output(const PrintedLine& line) {
    constexpr std::int64_t first_lines = 2000;
    constexpr std::int64_t most_lines = 20'000;
    tables().output.put(database_, line);
    if (++output_lines_ <= first_lines) {
        last_of_first_lines_ = line.number;
    } else if (output_lines_ > most_lines) {
        database_.run("DELETE FROM output WHERE line = (SELECT min(line) FROM output WHERE line > ?)",
                      last_of_first_lines_);
    }
}

void CaptureWriter::put_component(const Component& component) {
    tables().components.put(database_, component);
}

void CaptureWriter::commit(Time now) {
    series_.expire(now);
    snapshots_.fit_budget();
    lives_.fit_budget();
    gpu_snapshots_.fit_budget();
    gpu_lives_.fit_budget();
    database_.run("UPDATE run SET duration_us = ?", now);
    if (database_.try_commit()) {
        begin_transaction();
    }
}

/// There is always a transaction open between commits.
void CaptureWriter::begin_transaction() {
    if (storage_ == Storage::Local) {
        return database_.execute("PRAGMA wal_checkpoint(PASSIVE); PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");
    }
    // SQLite refuses to open a journal for a file that has been removed. So it is opened at once, by a first write.
    database_.execute(fmt::format("{}PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE; PRAGMA user_version = {}",
                                  database_.has_moved() ? "PRAGMA journal_mode = MEMORY; " : "", current_format));
}

void CaptureWriter::commit_despite_readers() {
    // Each try waits a few seconds for the readers.
    for (int tries = 1; !database_.try_commit(); ++tries) {
        if (tries == 20) {
            database_.fail();
        }
    }
}

void CaptureWriter::move_to(const std::filesystem::path& path) {
    commit_despite_readers();
    try {
        Database(path.string(), access_for(storage_)).copy_from(database_);
    } catch (const Error&) {
        begin_transaction();
        throw;
    }
    database_.reopen(path.string());
    configure(database_, storage_);
    begin_transaction();
}

void CaptureWriter::finish(Time duration, const Exit& exit, bool complete) {
    series_.close_all();
    database_.run("UPDATE run SET duration_us = ?, complete = ?, exit_code = ?, exit_signal = ?, exit_oom = ?",
                  duration, complete, exit.code, exit.signal, exit.oom);
    database_.execute("DELETE FROM recorder; PRAGMA incremental_vacuum");
    commit_despite_readers();
    // Leaving WAL needs the file to ourselves, and SQLite does not wait for that. Readers come and go quickly.
    constexpr int attempts = 100;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        if (database_.try_execute("PRAGMA journal_mode = DELETE")) {
            return;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    // Some reader stays connected. The main file is whole all the same, with an empty log beside it.
    database_.try_execute("PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace memtide::store
