#include "store/capture_writer.hpp"

#include <thread>

#include "store/schema.hpp"

namespace memtide::store {
namespace {

/// Leaves a transaction open, as there always is one between commits.
Database& begin_capture(Database& database, Storage storage) {
    // Switching to WAL writes the header. Nothing is at stake yet, so that need not wait for the disk.
    database.execute("PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL");
    // A journal that stays tells readers that the file is in use, as the log does. Without spilling, the main file is
    // touched only during a commit.
    database.execute(
        storage == Storage::Local
            ? "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 16000000"
            : "PRAGMA journal_mode = TRUNCATE; PRAGMA cache_spill = OFF");
    database.execute("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF; BEGIN IMMEDIATE");
    migrate(database);
    return database;
}

}  // namespace

CaptureWriter::CaptureWriter(const std::filesystem::path& path, const RunInfo& run, SnapshotBudget budget,
                             std::string_view socket, Storage storage)
    : database_(path.string(),
                storage == Storage::RemoteWithoutLocks ? Database::Access::WriteUnlocked : Database::Access::Write),
      series_(begin_capture(database_, storage)),
      stacks_(database_),
      snapshots_(database_, stacks_, budget) {
    database_.run("INSERT INTO run VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, NULL, NULL, NULL, ?, ?, ?, ?)",
                  null_if_empty(run.command), null_if_empty(run.directory), null_if_empty(run.host),
                  run.memtide_version, null_if_empty(run.allocator_settings), null_if_empty(run.started_unix_us),
                  run.attached, name_of(run.detail), null_if_empty(run.imported_from), null_if_empty(run.measure),
                  run.timed, run.recordings);
    database_.run("INSERT INTO recorder VALUES (?)", socket);
    commit(Time{});
}

void CaptureWriter::put_image(const Image& image) {
    database_.run("REPLACE INTO images VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", image.id,
                  null_if_empty(image.pid), image.parent_pid, null_if_empty(image.parent),
                  null_if_empty(image.replaces), image.exec_count, image.start_ticks, null_if_empty(image.command),
                  null_if_empty(image.name), image.started, image.ended, image.peak_rss, image.probed,
                  null_if_empty(image.python_version), image.rank, null_if_empty(image.host));
    if (image.ended) {
        series_.close(image.id);
    }
}

void CaptureWriter::put_gpu(const Gpu& gpu) {
    database_.run("REPLACE INTO gpus VALUES (?, ?, ?, ?)", gpu.id, null_if_empty(gpu.uuid), null_if_empty(gpu.name),
                  gpu.total);
}

void CaptureWriter::put_notice(std::string_view topic, std::string_view text) {
    database_.run("INSERT INTO notices (topic, text) VALUES (?, ?) ON CONFLICT DO UPDATE SET text = excluded.text",
                  topic, text);
}

void CaptureWriter::add_histograms(std::span<const HistogramBucket> buckets) {
    for (const HistogramBucket& bucket : buckets) {
        database_.run(
            "INSERT INTO histograms VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET blocks = blocks + excluded.blocks",
            bucket.stack, bucket.kind, bucket.bucket, bucket.blocks);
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
    database_.run("REPLACE INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", segment.id, segment.kind,
                  null_if_empty(segment.name), segment.size, segment.unlinked, segment.preexisting,
                  null_if_empty(segment.creator), segment.appeared, segment.vanished);
}

void CaptureWriter::put_segment_use(const SegmentUse& use) {
    database_.run("REPLACE INTO segment_uses VALUES (?, ?, ?, ?, ?, ?)", use.segment, use.image, use.maps, use.holds,
                  use.from, use.until);
}

void CaptureWriter::add_listing(const Listing& listing) {
    int rank = 0;
    for (const ListingEntry& entry : listing.entries) {
        database_.run("REPLACE INTO listings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", listing.image, listing.kind,
                      listing.time, ++rank, null_if_empty(entry.name), entry.amount, null_if_empty(entry.start),
                      null_if_empty(entry.end));
    }
}

void CaptureWriter::put_request(const Request& request) {
    database_.run("REPLACE INTO requests VALUES (?, ?, ?, ?, ?)", request.image, request.refused, request.time,
                  request.size, request.stack);
}

void CaptureWriter::add_step(const Step& step) {
    database_.run("REPLACE INTO steps VALUES (?, ?, ?, ?)", step.time, step.count, step.number, step.late);
}

void CaptureWriter::add_mark(const Mark& mark) {
    database_.run("INSERT INTO marks VALUES (NULL, ?, ?, ?, ?)", mark.time, mark.kind, mark.label, mark.late);
}

void CaptureWriter::add_output(const PrintedLine& line) {
    constexpr std::int64_t first_lines = 2000;
    constexpr std::int64_t most_lines = 20'000;
    database_.run("INSERT INTO output VALUES (?, ?, ?)", line.number, line.time, line.text);
    if (++output_lines_ <= first_lines) {
        last_of_first_lines_ = line.number;
    } else if (output_lines_ > most_lines) {
        database_.run("DELETE FROM output WHERE line = (SELECT min(line) FROM output WHERE line > ?)",
                      last_of_first_lines_);
    }
}

void CaptureWriter::put_component(const Component& component) {
    database_.run("REPLACE INTO components VALUES (?, ?)", component.name, null_if_empty(component.version));
}

void CaptureWriter::commit(Time now) {
    series_.expire(now);
    snapshots_.fit_budget();
    database_.run("UPDATE run SET duration_us = ?", now);
    if (database_.try_commit()) {
        database_.execute("PRAGMA wal_checkpoint(PASSIVE); BEGIN IMMEDIATE");
    }
}

void CaptureWriter::finish(Time duration, const Exit& exit, bool complete) {
    series_.close_all();
    database_.run("UPDATE run SET duration_us = ?, complete = ?, exit_code = ?, exit_signal = ?, exit_oom = ?",
                  duration, complete, exit.code, exit.signal, exit.oom);
    database_.execute("DELETE FROM recorder; PRAGMA incremental_vacuum");
    // Each try waits a few seconds for the readers.
    for (int tries = 1; !database_.try_commit(); ++tries) {
        if (tries == 20) {
            database_.fail();
        }
    }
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
