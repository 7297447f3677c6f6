#include "store/capture_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "store/capture_file.hpp"
#include "store/element.hpp"
#include "store/series_reader.hpp"
#include "store/track_reader.hpp"

namespace memtide::store {
namespace {

EntrySink adder(const Database& database, StackAmounts& amounts, double factor) {
    return [&database, &amounts, factor](std::span<const TrackEntry> entries) {
        const auto scaled = [&](std::int64_t value) { return std::llround(static_cast<double>(value) * factor); };
        for (const auto& [stack, amount] : entries) {
            element(database, amounts, stack.value) += factor == 1 ? amount
                                                       : factor == -1
                                                           ? -amount
                                                           : Amount{scaled(amount.bytes), scaled(amount.blocks)};
        }
    };
}

/// Adds `sign` times what the image had allocated by `time`.
void add_allocated(const Database& database, const Image& image, Time time, double sign, StackAmounts& amounts) {
    replay_track(database, Track::Allocated, image.id, time, adder(database, amounts, sign));
    Query next = database.query(
        "SELECT since_us, time_us, data FROM track_changes WHERE track = ? AND image = ? AND time_us > ? "
        "ORDER BY time_us LIMIT 1",
        Track::Allocated, image.id, time);
    if (!next.next()) {
        return;
    }
    const Time since = std::max(next.get<Time>(0), image.started);
    const Time until = std::min(next.get<Time>(1), image.ended.value_or(Time::max()));
    if (time > since) {
        std::vector<TrackEntry> entries;
        decode_or_fail(database, next.blob(2), entries);
        const double share = time >= until ? 1 : to_seconds(time - since) / to_seconds(until - since);
        adder(database, amounts, sign * share)(entries);
    }
}

}  // namespace

CaptureReader::CaptureReader(const std::filesystem::path& path, std::stop_token stop) : database_(open_capture(path)) {
    database_->give_up_on(std::move(stop));
}
CaptureReader::CaptureReader(CaptureReader&& other) noexcept = default;
CaptureReader::~CaptureReader() = default;

RunInfo CaptureReader::run() const {
    Query row = database_->query(
        "SELECT command, directory, host, memtide_version, allocator_settings, started_unix_us, attached, detail, "
        "duration_us, complete, exit_code, exit_signal, exit_oom, imported_from, measure, timed, recordings FROM run");
    constexpr Time longest = std::chrono::years(100);
    if (!row.next() || row.integer(8) < 0 || row.get<Time>(8) > longest) {
        database_->fail_damaged("it describes no run");
    }
    const std::string detail = row.text(7);
    return {.command = row.text(0),
            .directory = row.text(1),
            .host = row.text(2),
            .memtide_version = row.text(3),
            .allocator_settings = row.text(4),
            .started_unix_us = row.integer(5),
            .attached = row.get<bool>(6),
            .detail = detail == name_of(Detail::Exact)     ? Detail::Exact
                      : detail == name_of(Detail::Sampled) ? Detail::Sampled
                                                           : Detail::Counters,
            .duration = row.get<Time>(8),
            .complete = row.get<bool>(9),
            .exit = {row.maybe<int>(10), row.maybe<int>(11), row.maybe<bool>(12)},
            .imported_from = row.text(13),
            .measure = row.text(14),
            .timed = row.get<bool>(15),
            .recordings = row.get<int>(16)};
}

std::vector<Image> CaptureReader::images() const {
    std::vector<Image> images;
    for (Query row = database_->query(
             "SELECT id, pid, parent_pid, parent, replaces, exec_count, start_ticks, command, "
             "started_us, ended_us, peak_rss, probed, python_version, name, rank, host FROM images ORDER BY id");
         row.next();) {
        images.push_back({.id = row.get<ImageId>(0),
                          .pid = row.get<Pid>(1),
                          .parent_pid = row.maybe<Pid>(2),
                          .parent = row.get<ImageId>(3),
                          .replaces = row.get<ImageId>(4),
                          .exec_count = row.get<int>(5),
                          .start_ticks = row.maybe<std::int64_t>(6),
                          .command = row.text(7),
                          .name = row.text(13),
                          .started = row.get<Time>(8),
                          .ended = row.maybe<Time>(9),
                          .peak_rss = row.maybe<Bytes>(10),
                          .probed = row.get<bool>(11),
                          .python_version = row.text(12),
                          .rank = row.maybe<int>(14),
                          .host = row.text(15)});
    }
    return images;
}

std::vector<Gpu> CaptureReader::gpus() const {
    std::vector<Gpu> gpus;
    for (Query row = database_->query("SELECT id, uuid, name, total FROM gpus ORDER BY id"); row.next();) {
        gpus.push_back({row.get<GpuId>(0), row.text(1), row.text(2), row.maybe<Bytes>(3)});
    }
    return gpus;
}

std::vector<std::string> CaptureReader::notices() const {
    std::vector<std::string> notices;
    for (Query row = database_->query("SELECT text FROM notices ORDER BY id"); row.next();) {
        notices.push_back(row.text(0));
    }
    return notices;
}

std::string CaptureReader::recorder_socket() const {
    Query row = database_->query("SELECT socket FROM recorder");
    return row.next() ? row.text(0) : "";
}

Series CaptureReader::series(Metric metric, Subject subject, TimeRange range, std::size_t points) const {
    return std::move(series_together({&metric, 1}, subject, range, points).front());
}

std::vector<Series> CaptureReader::series_together(std::span<const Metric> metrics, Subject subject, TimeRange range,
                                                   std::size_t points) const {
    return read_series(*database_, metrics, subject, range, points);
}

std::vector<Subject> CaptureReader::subjects(Family family) const {
    return read_subjects(*database_, family);
}

std::vector<SnapshotInfo> CaptureReader::snapshots() const {
    std::vector<SnapshotInfo> snapshots;
    for (Query row = database_->query("SELECT time_us, reason, live, imported FROM snapshots ORDER BY time_us");
         row.next();) {
        snapshots.push_back(
            {row.get<Time>(0), row.code(1, SnapshotReason::Death), row.get<Bytes>(2), row.get<Bytes>(3)});
    }
    return snapshots;
}

Series CaptureReader::live_totals(ImageId image) const {
    Series totals;
    for (Query row =
             database_->query("SELECT time_us, total FROM track_changes WHERE track = ? AND image = ? ORDER BY time_us",
                              Track::Live, image);
         row.next();) {
        totals.push_back({row.get<Time>(0), row.integer(1), row.integer(1), row.integer(1)});
    }
    return totals;
}

StackAmounts CaptureReader::live_at(Time time, std::span<const Image> images) const {
    StackAmounts amounts(id_limit("stacks"));
    for (const Image& image : images) {
        if (image.probed && time <= image.ended.value_or(time)) {
            replay_track(*database_, Track::Live, image.id, time, adder(*database_, amounts, 1));
        }
    }
    return amounts;
}

void CaptureReader::replay_live(ImageId image, TimeRange range,
                                const std::function<void(Time, StackId, Bytes)>& visit) const {
    Time time = range.from;
    const auto feed = [&](std::span<const TrackEntry> entries) {
        for (const auto& [stack, amount] : entries) {
            visit(time, stack, Bytes{amount.bytes});
        }
    };
    replay_track(*database_, Track::Live, image, time, feed);
    std::vector<TrackEntry> entries;
    for (Query row = database_->query("SELECT time_us, data FROM track_changes WHERE track = ? AND image = ? "
                                      "AND time_us > ? AND time_us <= ? ORDER BY time_us",
                                      Track::Live, image, range.from, range.to);
         row.next();) {
        time = row.get<Time>(0);
        entries.clear();
        decode_or_fail(*database_, row.blob(1), entries, Columns::OnlyBytes);
        feed(entries);
    }
}

StackAmounts CaptureReader::allocated_in(TimeRange range, std::span<const Image> images) const {
    StackAmounts amounts(id_limit("stacks"));
    for (const Image& image : images) {
        if (image.probed && range.from < range.to && range.from < image.ended.value_or(Time::max())) {
            add_allocated(*database_, image, range.to, 1, amounts);
            add_allocated(*database_, image, range.from, -1, amounts);
        }
    }
    return amounts;
}

std::vector<StackInfo> CaptureReader::stacks() const {
    std::vector<StackInfo> stacks(id_limit("stacks"));
    const auto frame_limit = static_cast<std::int64_t>(id_limit("frames"));
    for (Query row = database_->query("SELECT id, site, owner, domain FROM stacks"); row.next();) {
        const StackInfo stack{row.get<FrameId>(1), row.get<FrameId>(2), row.code(3, Domain::Gpu)};
        if (std::min(stack.site, stack.owner).value < 1 || std::max(stack.site, stack.owner).value >= frame_limit) {
            database_->fail_damaged("a stack's site is missing");
        }
        element(*database_, stacks, row.integer(0)) = stack;
    }
    if (std::ranges::count(stacks, FrameId{}, &StackInfo::site) > 1) {
        database_->fail_damaged("some stacks are missing");
    }
    return stacks;
}

std::vector<FrameKey> CaptureReader::frame_keys() const {
    std::vector<FrameKey> keys(id_limit("frames"));
    for (Query row = database_->query("SELECT id, function, file, line, library FROM frames"); row.next();) {
        element(*database_, keys, row.integer(0)) = {row.get<NameId>(1), row.get<NameId>(2), row.get<int>(3),
                                                     row.get<NameId>(4)};
    }
    return keys;
}

Frame CaptureReader::frame(FrameId id) const {
    Query row = database_->query(
        "SELECT (SELECT text FROM names WHERE id = function), (SELECT text FROM names WHERE id = file), line, "
        "(SELECT text FROM names WHERE id = library), language, origin FROM frames WHERE id = ?",
        id);
    if (!row.next()) {
        database_->fail_damaged("a frame is missing");
    }
    return {.function = row.text(0),
            .file = row.text(1),
            .line = std::clamp(row.get<int>(2), 0, 1 << 30),
            .library = row.text(3),
            .language = row.code(4, Language::Python),
            .origin = row.code(5, Origin::Generated)};
}

std::vector<FrameId> CaptureReader::stack_frames(StackId stack) const {
    std::vector<FrameId> frames;
    Query row =
        database_->query("SELECT step.value FROM stack_paths, json_each(frames) AS step WHERE stack = ?", stack);
    while (frames.size() < deepest_stack && row.next()) {
        frames.push_back(row.get<FrameId>(0));
    }
    return frames;
}

std::vector<SourceLine> CaptureReader::source(FrameId frame, int first, int last) const {
    std::vector<SourceLine> lines;
    for (Query row = database_->query("SELECT line, text FROM source_lines WHERE line BETWEEN ? AND ? "
                                      "AND file = (SELECT file FROM frames WHERE id = ?) ORDER BY line",
                                      first, last, frame);
         row.next();) {
        lines.push_back({row.get<int>(0), row.text(1)});
    }
    return lines;
}

std::size_t CaptureReader::id_limit(std::string_view table) const {
    const std::int64_t highest = database_->scalar(fmt::format("SELECT max(id) FROM {}", table)).value_or(0);
    // Ids have no gaps, and no row is shorter than this, so a damaged id cannot size a huge array.
    constexpr std::int64_t shortest_row = 12;
    if (highest < 0 || highest > database_->file_size() / shortest_row) {
        database_->fail_damaged(fmt::format("some {} are missing", table));
    }
    return static_cast<std::size_t>(highest) + 1;
}

}  // namespace memtide::store
