#include "store/schema.hpp"

#include <fmt/core.h>

#include <array>

namespace memtide::store {
namespace {

// docs/capture-format.md explains every table and view.

constexpr const char* tables_1 = R"sql(
CREATE TABLE run (
    id INTEGER PRIMARY KEY CHECK (id = 1), command TEXT, directory TEXT, host TEXT, memtide_version TEXT,
    allocator_settings TEXT, started_unix_us INTEGER, attached INTEGER, detail TEXT,
    duration_us INTEGER NOT NULL, complete INTEGER NOT NULL, exit_code INTEGER, exit_signal INTEGER, exit_oom INTEGER);
CREATE TABLE images (
    id INTEGER PRIMARY KEY, pid INTEGER, parent_pid INTEGER, parent INTEGER, replaces INTEGER, exec_count INTEGER,
    start_ticks INTEGER, command TEXT, name TEXT, started_us INTEGER NOT NULL, ended_us INTEGER, peak_rss INTEGER,
    probed INTEGER NOT NULL, python_version TEXT);
CREATE TABLE gpus (id INTEGER PRIMARY KEY, uuid TEXT, name TEXT, total INTEGER);
CREATE TABLE notices (id INTEGER PRIMARY KEY, topic TEXT NOT NULL UNIQUE, text TEXT NOT NULL);
CREATE TABLE levels (level INTEGER PRIMARY KEY, width_us INTEGER NOT NULL, kept_from_us INTEGER NOT NULL);

CREATE TABLE names (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY, function INTEGER, file INTEGER, line INTEGER, library INTEGER,
    language INTEGER NOT NULL, origin INTEGER NOT NULL);
CREATE TABLE stacks (
    id INTEGER PRIMARY KEY, site INTEGER NOT NULL, owner INTEGER NOT NULL, domain INTEGER NOT NULL,
    importing INTEGER NOT NULL);
CREATE TABLE stack_paths (stack INTEGER PRIMARY KEY, frames TEXT NOT NULL);
CREATE TABLE source_lines (file INTEGER, line INTEGER, text TEXT NOT NULL, PRIMARY KEY (file, line)) WITHOUT ROWID;
CREATE TABLE histograms (
    stack INTEGER, kind INTEGER, bucket INTEGER, blocks INTEGER NOT NULL,
    PRIMARY KEY (stack, kind, bucket)) WITHOUT ROWID;

CREATE TABLE snapshots (
    time_us INTEGER PRIMARY KEY, reason INTEGER NOT NULL, live INTEGER NOT NULL, imported INTEGER NOT NULL);
CREATE TABLE snapshot_sites (
    time_us INTEGER, site INTEGER, bytes INTEGER NOT NULL, blocks INTEGER NOT NULL,
    PRIMARY KEY (time_us, site)) WITHOUT ROWID;
CREATE TABLE track_changes (
    track INTEGER NOT NULL, image INTEGER NOT NULL, time_us INTEGER NOT NULL, since_us INTEGER NOT NULL,
    total INTEGER NOT NULL, data BLOB NOT NULL);
CREATE UNIQUE INDEX track_changes_by_image ON track_changes (track, image, time_us);
CREATE INDEX track_changes_by_time ON track_changes (track, time_us);
CREATE TABLE track_states (
    track INTEGER NOT NULL, image INTEGER NOT NULL, time_us INTEGER NOT NULL, data BLOB NOT NULL);
CREATE UNIQUE INDEX track_states_by_image ON track_states (track, image, time_us);
)sql";

constexpr const char* views_1 = R"sql(
CREATE VIEW v_run AS
SELECT command, directory, host, memtide_version, allocator_settings, started_unix_us / 1e6 AS started_unix_s,
       attached, detail, duration_us / 1e6 AS duration_s, complete, exit_code, exit_signal, exit_oom
FROM run;
CREATE VIEW v_processes AS
SELECT id AS image, pid, parent_pid, exec_count, command, name, started_us / 1e6 AS started_s,
       ended_us / 1e6 AS ended_s, peak_rss, probed, python_version
FROM images;
CREATE VIEW v_gpus AS SELECT id AS gpu, uuid, name, total FROM gpus;
CREATE VIEW v_notices AS SELECT text FROM notices;
CREATE VIEW v_frames AS
SELECT frames.id AS frame, function.text AS function, file.text AS file, frames.line, library.text AS library,
       CASE language WHEN 1 THEN 'python' ELSE 'native' END AS language, origin = 0 AS user_code,
       source_lines.text AS source
FROM frames
LEFT JOIN names AS function ON function.id = frames.function
LEFT JOIN names AS file ON file.id = frames.file
LEFT JOIN names AS library ON library.id = frames.library
LEFT JOIN source_lines ON source_lines.file = frames.file AND source_lines.line = frames.line;
CREATE VIEW v_stacks AS
SELECT stacks.id AS stack, site, function, file, line,
       CASE domain WHEN 0 THEN 'heap' WHEN 1 THEN 'python' WHEN 2 THEN 'mapping' WHEN 3 THEN 'shared' END AS domain
FROM stacks JOIN v_frames ON frame = site;
CREATE VIEW v_stack_frames AS
SELECT stack, step.key AS depth, v_frames.*
FROM stack_paths, json_each(frames) AS step JOIN v_frames ON frame = step.value;
CREATE VIEW v_snapshots AS
SELECT time_us / 1e6 AS time_s, CASE reason WHEN 1 THEN 'peak' WHEN 2 THEN 'death' ELSE 'periodic' END AS reason,
       live, imported
FROM snapshots;
CREATE VIEW v_top_sites AS
SELECT time_us / 1e6 AS time_s, site, function, file, line, source, bytes, blocks
FROM snapshot_sites JOIN v_frames ON frame = site;
CREATE VIEW v_block_sizes AS
SELECT stack, (1 << bucket) >> 1 AS from_bytes, 1 << bucket AS below_bytes, blocks FROM histograms WHERE kind = 0;
CREATE VIEW v_block_lifetimes AS
SELECT stack, ((1 << bucket) >> 1) / 1e6 AS from_s, (1 << bucket) / 1e6 AS below_s, blocks
FROM histograms WHERE kind = 1;
)sql";

/// The view shows each stretch of time at the finest level that still holds it.
void create_samples_1(Database& database, std::string_view family, std::string_view subject,
                      std::initializer_list<std::string_view> gauges,
                      std::initializer_list<std::string_view> others = {}) {
    std::string columns;
    std::string shown;
    for (const std::string_view name : gauges) {
        columns += fmt::format("{0} INTEGER, {0}_min INTEGER, {0}_max INTEGER, ", name);
        shown += fmt::format(", s.{0}, ifnull({0}_min, s.{0}) AS {0}_min, ifnull({0}_max, s.{0}) AS {0}_max", name);
    }
    for (const std::string_view name : others) {
        columns += fmt::format("{} INTEGER, ", name);
        shown += fmt::format(", s.{}", name);
    }
    database.execute(fmt::format(R"sql(
CREATE TABLE {0}_samples (
    level INTEGER, time_us INTEGER, image INTEGER, gpu INTEGER, {1}
    PRIMARY KEY (level, time_us, image, gpu)) WITHOUT ROWID;
CREATE VIEW v_{0}_samples AS
SELECT time_us / 1e6 AS time_s{2}{3}
FROM {0}_samples AS s
LEFT JOIN levels AS finer ON finer.level = s.level - 1
LEFT JOIN images ON images.id = s.image
WHERE s.level = 0 OR time_us < finer.kept_from_us;
)sql",
                                 family, columns, subject, shown));
}

void create_format_1(Database& database) {
    database.execute(tables_1);
    database.execute(views_1);
    create_samples_1(database, "tree", "", {"footprint", "pss", "rss_sum", "shared", "swap", "tracked", "processes"});
    create_samples_1(
        database, "process", ", image, pid",
        {"rss", "rss_anon", "rss_file", "rss_shared", "rss_probe", "swap", "tracked", "threads", "descriptors"},
        {"peak_rss", "minor_faults", "major_faults", "cpu_user_us", "cpu_system_us"});
    create_samples_1(database, "pss", ", image, pid",
                     {"pss", "pss_anon", "pss_file", "pss_shared", "private", "swap_pss"});
    create_samples_1(database, "machine", "",
                     {"available", "swap_used", "shm_used", "cgroup_usage", "cgroup_anon", "cgroup_file",
                      "cgroup_shared", "cgroup_inactive_file", "cgroup_swap"},
                     {"memory_total", "swap_total", "shm_size", "pressure_some_us", "pressure_full_us", "cgroup_limit",
                      "cgroup_oom_kills", "cgroup_pressure_some_us", "cgroup_pressure_full_us"});
    create_samples_1(database, "gpu", ", gpu", {"used", "utilisation"});
    create_samples_1(database, "gpu_process", ", gpu, image, pid", {"used", "utilisation"});
}

constexpr const char* additions_2 = R"sql(
CREATE TABLE segments (
    id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, name TEXT, bytes INTEGER NOT NULL, unlinked INTEGER NOT NULL,
    preexisting INTEGER NOT NULL, creator INTEGER, appeared_us INTEGER NOT NULL, vanished_us INTEGER);
CREATE TABLE segment_uses (
    segment INTEGER, image INTEGER, maps INTEGER NOT NULL, holds INTEGER NOT NULL, from_us INTEGER NOT NULL,
    until_us INTEGER, PRIMARY KEY (segment, image)) WITHOUT ROWID;
CREATE TABLE listings (
    image INTEGER, kind INTEGER, time_us INTEGER, rank INTEGER, name TEXT, amount INTEGER NOT NULL,
    start_address INTEGER, end_address INTEGER, PRIMARY KEY (image, kind, time_us, rank)) WITHOUT ROWID;
CREATE TABLE requests (
    image INTEGER, refused INTEGER, time_us INTEGER NOT NULL, bytes INTEGER NOT NULL, stack INTEGER NOT NULL,
    PRIMARY KEY (image, refused)) WITHOUT ROWID;
CREATE TABLE steps (time_us INTEGER PRIMARY KEY, count INTEGER NOT NULL, number INTEGER, late INTEGER NOT NULL);
CREATE TABLE marks (
    id INTEGER PRIMARY KEY, time_us INTEGER NOT NULL, kind INTEGER NOT NULL, label TEXT NOT NULL,
    late INTEGER NOT NULL);
CREATE TABLE output (line INTEGER PRIMARY KEY, time_us INTEGER NOT NULL, text TEXT NOT NULL);
CREATE TABLE components (name TEXT PRIMARY KEY, version TEXT) WITHOUT ROWID;
CREATE TABLE recorder (socket TEXT NOT NULL);

CREATE VIEW v_output AS SELECT line, time_us / 1e6 AS time_s, text FROM output;
CREATE VIEW v_components AS SELECT name, version FROM components;
CREATE VIEW v_segments AS
SELECT segments.id AS segment,
       CASE kind WHEN 0 THEN 'tmpfs' WHEN 1 THEN 'memfd' WHEN 2 THEN 'sysv' ELSE 'anonymous' END AS kind,
       segments.name, bytes, unlinked, preexisting, pid AS creator_pid, appeared_us / 1e6 AS appeared_s,
       vanished_us / 1e6 AS vanished_s
FROM segments LEFT JOIN images ON images.id = creator;
CREATE VIEW v_segment_uses AS
SELECT segment, image, pid, maps, holds, from_us / 1e6 AS from_s, until_us / 1e6 AS until_s
FROM segment_uses JOIN images ON images.id = image;
CREATE VIEW v_listings AS
SELECT time_us / 1e6 AS time_s, image, pid,
       CASE kind WHEN 0 THEN 'mapping' WHEN 1 THEN 'descriptors' WHEN 2 THEN 'threads' ELSE 'allocator' END AS kind,
       listings.name, amount, start_address, end_address
FROM listings JOIN images ON images.id = image;
CREATE VIEW v_requests AS
SELECT time_us / 1e6 AS time_s, image, pid, refused, bytes, stack FROM requests JOIN images ON images.id = image;
CREATE VIEW v_steps AS SELECT time_us / 1e6 AS time_s, count, number, late FROM steps;
CREATE VIEW v_marks AS
SELECT time_us / 1e6 AS time_s,
       CASE kind WHEN 0 THEN 'mark' WHEN 1 THEN 'phase_start' WHEN 2 THEN 'phase_end' ELSE 'snapshot' END AS kind,
       label, late
FROM marks;
)sql";

void create_format_2(Database& database) {
    database.execute(additions_2);
    create_samples_1(database, "ledger", ", nullif(image, 0) AS image, pid", {"footprint"},
                     {"python_objects", "native_heap", "allocator_free", "mappings", "copied", "shared", "files",
                      "stacks", "static_data", "profiler", "unexplained", "free_in_python", "free_in_thread_arenas",
                      "mappings_unseen", "segments", "descriptor_limit", "transferred"});
}

constexpr const char* changes_3 = R"sql(
ALTER TABLE ledger_samples ADD COLUMN before_attach INTEGER DEFAULT 0;
DROP VIEW IF EXISTS v_ledger_samples;
CREATE VIEW v_ledger_samples AS
SELECT time_us / 1e6 AS time_s, nullif(image, 0) AS image, pid, footprint,
       ifnull(footprint_min, footprint) AS footprint_min, ifnull(footprint_max, footprint) AS footprint_max,
       python_objects, native_heap, allocator_free, mappings, copied, shared, files, stacks, static_data, profiler,
       unexplained, free_in_python, free_in_thread_arenas, mappings_unseen, segments, descriptor_limit, transferred,
       before_attach
FROM ledger_samples AS s
LEFT JOIN levels AS finer ON finer.level = s.level - 1
LEFT JOIN images ON images.id = s.image
WHERE s.level = 0 OR time_us < finer.kept_from_us;

CREATE TABLE holders (
    id INTEGER PRIMARY KEY, image INTEGER NOT NULL, kind INTEGER NOT NULL, module TEXT, function TEXT, expression TEXT,
    type TEXT, item_type TEXT, native_type TEXT, item_bytes INTEGER, traits INTEGER NOT NULL);
CREATE TABLE holder_lengths (
    holder INTEGER, time_us INTEGER, length INTEGER NOT NULL, PRIMARY KEY (holder, time_us)) WITHOUT ROWID;
CREATE TABLE holder_links (
    holder INTEGER, stack INTEGER, bytes INTEGER NOT NULL, samples INTEGER NOT NULL,
    PRIMARY KEY (holder, stack)) WITHOUT ROWID;
CREATE TABLE censuses (
    image INTEGER, time_us INTEGER, objects INTEGER NOT NULL, PRIMARY KEY (image, time_us)) WITHOUT ROWID;
CREATE TABLE census_types (
    image INTEGER, time_us INTEGER, type TEXT, bytes INTEGER NOT NULL, objects INTEGER NOT NULL,
    PRIMARY KEY (image, time_us, type)) WITHOUT ROWID;
CREATE TABLE full_collections (image INTEGER, time_us INTEGER, PRIMARY KEY (image, time_us)) WITHOUT ROWID;

CREATE VIEW v_holders AS
SELECT holders.id AS holder, image, pid, module || ifnull('.' || function, '') || ':' || expression AS path, type,
       item_type, item_bytes, traits & 1 > 0 AS has_graph, traits & 2 > 0 AS in_shared_memory,
       traits & 4 > 0 AS pins_larger_base
FROM holders JOIN images ON images.id = image WHERE kind < 2;
CREATE VIEW v_holder_lengths AS
SELECT time_us / 1e6 AS time_s, holder, pid, path, length FROM holder_lengths JOIN v_holders USING (holder);
CREATE VIEW v_holder_links AS
SELECT holder, path, stack, bytes, samples FROM holder_links JOIN v_holders USING (holder);
CREATE VIEW v_python_types AS
SELECT time_us / 1e6 AS time_s, image, pid, type, bytes, objects FROM census_types JOIN images ON images.id = image;
CREATE VIEW v_full_collections AS
SELECT time_us / 1e6 AS time_s, image, pid FROM full_collections JOIN images ON images.id = image;
)sql";

void create_format_3(Database& database) {
    database.execute(changes_3);
}

constexpr const char* changes_4 = R"sql(
ALTER TABLE run ADD COLUMN imported_from TEXT;
ALTER TABLE run ADD COLUMN measure TEXT;
ALTER TABLE run ADD COLUMN timed INTEGER DEFAULT 1;
ALTER TABLE run ADD COLUMN recordings INTEGER DEFAULT 1;
ALTER TABLE images ADD COLUMN rank INTEGER;
ALTER TABLE images ADD COLUMN host TEXT;
ALTER TABLE gpu_process_samples ADD COLUMN allocated INTEGER;
ALTER TABLE gpu_process_samples ADD COLUMN allocated_min INTEGER;
ALTER TABLE gpu_process_samples ADD COLUMN allocated_max INTEGER;

DROP VIEW IF EXISTS v_run;
CREATE VIEW v_run AS
SELECT command, directory, host, memtide_version, allocator_settings, started_unix_us / 1e6 AS started_unix_s,
       attached, detail, duration_us / 1e6 AS duration_s, complete, exit_code, exit_signal, exit_oom,
       imported_from, measure, timed, recordings
FROM run;
DROP VIEW IF EXISTS v_processes;
CREATE VIEW v_processes AS
SELECT id AS image, pid, parent_pid, exec_count, command, name, started_us / 1e6 AS started_s,
       ended_us / 1e6 AS ended_s, peak_rss, probed, python_version, rank, ifnull(host, (SELECT host FROM run)) AS host
FROM images;
DROP VIEW IF EXISTS v_stacks;
CREATE VIEW v_stacks AS
SELECT stacks.id AS stack, site, function, file, line,
       CASE domain WHEN 0 THEN 'heap' WHEN 1 THEN 'python' WHEN 2 THEN 'mapping' WHEN 3 THEN 'shared'
                   WHEN 4 THEN 'gpu' END AS domain
FROM stacks JOIN v_frames ON frame = site;
DROP VIEW IF EXISTS v_marks;
CREATE VIEW v_marks AS
SELECT time_us / 1e6 AS time_s,
       CASE kind WHEN 0 THEN 'mark' WHEN 1 THEN 'phase_start' WHEN 2 THEN 'phase_end' WHEN 3 THEN 'snapshot'
                 WHEN 4 THEN 'large_allocation' WHEN 5 THEN 'out_of_memory' WHEN 6 THEN 'restart' END AS kind,
       label, late
FROM marks;
DROP VIEW IF EXISTS v_gpu_process_samples;
CREATE VIEW v_gpu_process_samples AS
SELECT time_us / 1e6 AS time_s, gpu, image, pid,
       used, ifnull(used_min, used) AS used_min, ifnull(used_max, used) AS used_max,
       utilisation, ifnull(utilisation_min, utilisation) AS utilisation_min,
       ifnull(utilisation_max, utilisation) AS utilisation_max,
       allocated, ifnull(allocated_min, allocated) AS allocated_min, ifnull(allocated_max, allocated) AS allocated_max
FROM gpu_process_samples AS s
LEFT JOIN levels AS finer ON finer.level = s.level - 1
LEFT JOIN images ON images.id = s.image
WHERE s.level = 0 OR time_us < finer.kept_from_us;
)sql";

void create_format_4(Database& database) {
    database.execute(changes_4);
}

}  // namespace

std::span<const Migration> migrations() {
    static constexpr std::array<Migration, 4> steps{create_format_1, create_format_2, create_format_3, create_format_4};
    return steps;
}

void migrate(Database& database, std::span<const Migration> steps) {
    const auto format = static_cast<std::size_t>(database.scalar("PRAGMA user_version").value_or(0));
    database.execute("SAVEPOINT migration");
    for (const Migration step : steps.subspan(std::min(format, steps.size()))) {
        step(database);
    }
    database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; RELEASE migration",
                                 application_id, steps.size()));
}

}  // namespace memtide::store
