#include "store/schema.hpp"

#include <fmt/core.h>

#include <array>

namespace memtide::store {
namespace {

struct Index {
    const char* name;
    bool unique;
    const char* columns;
};

constexpr std::array indexes{Index{"track_changes_by_image", true, "track_changes (track, image, time_us)"},
                             Index{"track_changes_by_time", false, "track_changes (track, time_us)"},
                             Index{"track_states_by_image", true, "track_states (track, image, time_us)"}};

/// They are the stable interface: docs/capture-format.md explains each. memtide itself never reads them.
constexpr const char* views = R"sql(
CREATE VIEW v_run AS
SELECT command, directory, host, memtide_version, allocator_settings, started_unix_us / 1e6 AS started_unix_s,
       attached, detail, duration_us / 1e6 AS duration_s, complete, exit_code, exit_signal, exit_oom,
       imported_from, measure, timed, recordings, own_packages
FROM run;
CREATE VIEW v_processes AS
SELECT id AS image, pid, parent_pid, exec_count, command, name, started_us / 1e6 AS started_s,
       ended_us / 1e6 AS ended_s, peak_rss, probed, python_version, rank, ifnull(host, (SELECT host FROM run)) AS host,
       CASE role WHEN 1 THEN 'loader_worker' WHEN 2 THEN 'pool_worker' WHEN 3 THEN 'server_worker' WHEN 4 THEN 'worker'
                 WHEN 5 THEN 'rank' WHEN 6 THEN 'helper' END AS role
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
       CASE domain WHEN 0 THEN 'heap' WHEN 1 THEN 'python' WHEN 2 THEN 'mapping' WHEN 3 THEN 'shared'
                   WHEN 4 THEN 'gpu' END AS domain, heap, gpu
FROM stacks JOIN v_frames ON frame = site;
CREATE VIEW v_stack_frames AS
SELECT stack, step.key AS depth, v_frames.*
FROM stack_paths, json_each(frames) AS step JOIN v_frames ON frame = step.value;
CREATE VIEW v_gpu_snapshots AS
SELECT time_us / 1e6 AS time_s, CASE reason WHEN 1 THEN 'peak' WHEN 2 THEN 'death' ELSE 'periodic' END AS reason,
       live, imported
FROM gpu_snapshots;
CREATE VIEW v_gpu_top_sites AS
SELECT time_us / 1e6 AS time_s, site, function, file, line, source, bytes, blocks
FROM gpu_snapshot_sites JOIN v_frames ON frame = site;
CREATE VIEW v_snapshots AS
SELECT time_us / 1e6 AS time_s, CASE reason WHEN 1 THEN 'peak' WHEN 2 THEN 'death' ELSE 'periodic' END AS reason,
       live, imported
FROM snapshots
UNION ALL SELECT * FROM v_gpu_snapshots WHERE NOT EXISTS (SELECT 1 FROM snapshots);
CREATE VIEW v_top_sites AS
SELECT time_us / 1e6 AS time_s, site, function, file, line, source, bytes, blocks
FROM snapshot_sites JOIN v_frames ON frame = site
UNION ALL SELECT * FROM v_gpu_top_sites WHERE NOT EXISTS (SELECT 1 FROM snapshots);
CREATE VIEW v_gpu_errors AS
SELECT time_us / 1e6 AS time_s, image, pid, gpu, device, requested, stack, allocated, reserved, outside, others, went_on
FROM gpu_errors JOIN images ON images.id = image;
CREATE VIEW v_gpu_maps AS SELECT time_us / 1e6 AS time_s, image, gpu, address, size, stack FROM gpu_maps;
CREATE VIEW v_gpu_error_maps AS SELECT image, gpu, address, size, stack FROM gpu_error_maps;

CREATE VIEW v_block_sizes AS
SELECT stack, (1 << bucket) >> 1 AS from_bytes, 1 << bucket AS below_bytes, blocks FROM histograms WHERE kind = 0;
CREATE VIEW v_block_lifetimes AS
SELECT stack, ((1 << bucket) >> 1) / 1e6 AS from_s, (1 << bucket) / 1e6 AS below_s, blocks
FROM histograms WHERE kind = 1;
CREATE VIEW v_block_lives AS
SELECT image, pid, stack, born_us / 1e6 AS born_s, died_us / 1e6 AS died_s, size, bytes
FROM block_lives JOIN images ON images.id = image;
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
       CASE kind WHEN 0 THEN 'mapping' WHEN 1 THEN 'descriptors' WHEN 2 THEN 'threads' WHEN 3 THEN 'allocator'
                 ELSE 'runtime' END AS kind,
       listings.name, amount, start_address, end_address
FROM listings JOIN images ON images.id = image;
CREATE VIEW v_requests AS
SELECT time_us / 1e6 AS time_s, image, pid, refused, bytes, stack FROM requests JOIN images ON images.id = image;
CREATE VIEW v_steps AS SELECT time_us / 1e6 AS time_s, count, number, late FROM steps;
CREATE VIEW v_marks AS
SELECT time_us / 1e6 AS time_s,
       CASE kind WHEN 0 THEN 'mark' WHEN 1 THEN 'phase_start' WHEN 2 THEN 'phase_end' WHEN 3 THEN 'snapshot'
                 WHEN 4 THEN 'large_allocation' WHEN 5 THEN 'out_of_memory' WHEN 6 THEN 'restart' END AS kind,
       label, late
FROM marks;
CREATE VIEW v_loops AS
SELECT image, pid, number AS loop, nullif(loops.parent, 0) AS parent, function, file, first_line AS line, unit, counted,
       loops.started_us / 1e6 AS started_s, loops.ended_us / 1e6 AS ended_s, running_ms / 1e3 AS running_s
FROM loops JOIN images ON images.id = image;
CREATE VIEW v_loop_counts AS
SELECT time_us / 1e6 AS time_s, image, loop, count, number FROM loop_counts
JOIN (SELECT image, number AS loop FROM loops WHERE counted) USING (image, loop);
CREATE VIEW v_phases AS
SELECT image, pid, depth, phases.name, from_us / 1e6 AS from_s, to_us / 1e6 AS to_s
FROM phases JOIN images ON images.id = image;
CREATE VIEW v_holders AS
SELECT holders.id AS holder, image, pid, module || ifnull('.' || function, '') || ':' || expression AS path, type,
       item_type, item_bytes, traits & 1 > 0 AS has_graph, traits & 2 > 0 AS in_shared_memory,
       traits & 4 > 0 AS pins_larger_base, owner, capacity
FROM holders JOIN images ON images.id = image WHERE kind < 2 AND traits & 256 = 0;
CREATE VIEW v_keeping_lines AS
SELECT holder, module || ifnull('.' || holders.function, '') || ':' || expression AS path, observed, stack,
       v_stacks.function, file, line
FROM keeping_stacks JOIN holders ON holders.id = holder JOIN v_stacks USING (stack);
CREATE VIEW v_variables AS
SELECT time_us / 1e6 AS time_s, image, pid, module || ifnull('.' || function, '') || ':' || expression AS path, type,
       bytes, length, shared_with, copy_of, on_gpus
FROM variables JOIN variable_snapshots USING (image, time_us) JOIN images ON images.id = image;
CREATE VIEW v_holder_lengths AS
SELECT time_us / 1e6 AS time_s, holder, pid, path, length FROM holder_lengths JOIN v_holders USING (holder);
CREATE VIEW v_holder_links AS
SELECT holder, path, stack, bytes, samples FROM holder_links JOIN v_holders USING (holder);
CREATE VIEW v_python_types AS
SELECT time_us / 1e6 AS time_s, image, pid, type, bytes, objects FROM census_types JOIN images ON images.id = image;
CREATE VIEW v_full_collections AS
SELECT time_us / 1e6 AS time_s, image, pid FROM full_collections JOIN images ON images.id = image;
)sql";

/// It shows each stretch of time at the finest level that still holds it.
std::string view_of_samples(Family family) {
    constexpr std::array<std::string_view, all_families.size()> subjects{
        "", ", image, pid", ", image, pid", "", ", gpu", ", gpu, image, pid", ", nullif(image, 0) AS image, pid"};
    const Table& table = tables().samples_of(family);
    std::string shown(subjects.at(static_cast<std::size_t>(family)));
    std::string metric;
    for (const Column& column : table.columns_defined_in(current_format)) {
        if (column.name == metric + "_min" || column.name == metric + "_max") {
            shown += fmt::format(", ifnull({0}, s.{1}) AS {0}", column.name, metric);
        } else if (column.reference == Reference::None && column.name != "level") {
            metric = column.name;
            shown += ", s." + metric;
        }
    }
    return fmt::format(R"sql(
CREATE VIEW v_{0} AS
SELECT time_us / 1e6 AS time_s{1}
FROM {0} AS s
LEFT JOIN levels AS finer ON finer.level = s.level - 1
LEFT JOIN images ON images.id = s.image
WHERE s.level = 0 OR time_us < finer.kept_from_us)sql",
                       table.name(), shown);
}

std::string definition_of(const Index& index) {
    return fmt::format("CREATE {}INDEX {} ON {}", index.unique ? "UNIQUE " : "", index.name, index.columns);
}

}  // namespace

std::map<std::string, std::string> definitions_of(int format) {
    std::map<std::string, std::string> definitions;
    for (const Table* table : tables().all()) {
        if (table->exists_in(format)) {
            definitions[table->name()] = table->definition(format);
        }
    }
    for (const Index& index : indexes) {
        definitions[index.name] = definition_of(index);
    }
    return definitions;
}

void create_schema(Database& database) {
    for (const Table* table : tables().all()) {
        database.execute(table->definition(current_format));
    }
    for (const Index& index : indexes) {
        database.execute(definition_of(index));
    }
    database.execute(views);
    for (const Family family : all_families) {
        database.execute(view_of_samples(family));
    }
    database.execute(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, current_format));
}

}  // namespace memtide::store
