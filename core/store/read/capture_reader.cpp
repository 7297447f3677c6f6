#include "store/read/capture_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "store/read/capture_file.hpp"
#include "store/read/element.hpp"
#include "store/read/series_reader.hpp"
#include "store/read/track_reader.hpp"
#include "store/tables.hpp"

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
void add_allocated(const Database& database, Track track, const Image& image, Time time, double sign,
                   StackAmounts& amounts) {
    replay_track(database, track, image.id, time, adder(database, amounts, sign));
    Query next = database.query(
        "SELECT since_us, time_us, data FROM track_changes WHERE track = ? AND image = ? AND time_us > ? "
        "ORDER BY time_us LIMIT 1",
        track, image.id, time);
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

CaptureReader::CaptureReader(const std::filesystem::path& path, std::stop_token stop)
    : database_(open_capture(path)), series_(std::make_shared<SeriesReader>()) {
    database_->give_up_on(std::move(stop));
    device_.is_gpu =
        has_gpu_blocks() && !database_->scalar("SELECT 1 FROM tree_samples WHERE footprint NOT NULL LIMIT 1");
}
CaptureReader::CaptureReader(CaptureReader&& other) noexcept = default;
CaptureReader::CaptureReader(const CaptureReader& other) = default;
CaptureReader::~CaptureReader() = default;

std::optional<CaptureReader> CaptureReader::for_another_thread() const {
    if (database_->file_size() < 16 * mib || !run().complete) {
        return std::nullopt;
    }
    CaptureReader other(*this);
    try {
        other.database_ = open_capture(database_->path());
    } catch (const Error&) {
        return std::nullopt;
    }
    other.database_->give_up_on(database_->stop_token());
    other.series_ = std::make_shared<SeriesReader>();
    // The path may lead to another capture by now.
    const RunInfo seen = other.run();
    return seen.complete && seen.started_unix_us == run().started_unix_us && !database_->has_moved()
               ? std::optional(std::move(other))
               : std::nullopt;
}

RunInfo CaptureReader::run() const {
    constexpr Time longest = std::chrono::years(100);
    const auto run = tables().run.find(*database_, "");
    if (!run || run->duration < Time{} || run->duration > longest) {
        database_->fail_damaged("it describes no run");
    }
    return *run;
}

std::vector<Image> CaptureReader::images() const {
    return tables().images.read(*database_, "ORDER BY id");
}

std::vector<Gpu> CaptureReader::gpus() const {
    return tables().gpus.read(*database_, "ORDER BY id");
}

std::vector<std::string> CaptureReader::notices() const {
    std::vector<std::string> notices;
    for (NoticeRow& notice : tables().notices.read(*database_, "ORDER BY id")) {
        notices.push_back(std::move(notice.text));
    }
    return notices;
}

std::string CaptureReader::recorder_socket() const {
    Query row = tables().recorder.select(*database_, "");
    return row.next() ? row.text(0) : "";
}

Series CaptureReader::series(Metric metric, Subject subject, TimeRange range, std::size_t points) const {
    return std::move(series_together({&metric, 1}, subject, range, points).front());
}

std::vector<Series> CaptureReader::series_together(std::span<const Metric> metrics, Subject subject, TimeRange range,
                                                   std::size_t points) const {
    return series_->read(*database_, metrics, subject, range, points);
}

std::vector<Subject> CaptureReader::subjects(Family family) const {
    return read_subjects(*database_, family);
}

std::vector<SnapshotInfo> CaptureReader::snapshots() const {
    std::vector<SnapshotInfo> all = tables().blocks(device_.is_gpu).snapshots.read(*database_, "ORDER BY time_us");
    if (left_out_.empty()) {
        return all;
    }
    std::map<Time, std::int64_t> changes;
    for (const Image& image : images()) {
        replay_live(image.id, {Time{-1}, Time::max()},
                    [&](Time time, StackId /*stack*/, Bytes change) { changes[time] += change.count; });
    }
    Bytes live;
    for (SnapshotInfo& snapshot : all) {
        snapshot.live = live += Bytes{changes[snapshot.time]};
        snapshot.imported = std::min(snapshot.imported, live);
    }
    return all;
}

Series CaptureReader::live_totals(ImageId image) const {
    Series totals;
    if (!left_out_.empty()) {
        replay_live(image, {Time{-1}, Time::max()}, [&](Time time, StackId /*stack*/, Bytes change) {
            const std::int64_t total = (totals.empty() ? 0 : totals.back().value) + change.count;
            totals.resize(totals.size() + (totals.empty() || totals.back().time != time ? 1 : 0));
            totals.back() = {time, total, total, total};
        });
        return totals;
    }
    for (Query row =
             database_->query("SELECT time_us, total FROM track_changes WHERE track = ? AND image = ? ORDER BY time_us",
                              tables().blocks(device_.is_gpu).live, image);
         row.next();) {
        totals.push_back({row.get<Time>(0), row.integer(1), row.integer(1), row.integer(1)});
    }
    return totals;
}

StackAmounts CaptureReader::live_at(Time time, std::span<const Image> images) const {
    StackAmounts amounts(id_limit("stacks"));
    for (const Image& image : images) {
        if (image.probed && time <= image.ended.value_or(time)) {
            replay_track(*database_, tables().blocks(device_.is_gpu).live, image.id, time,
                         adder(*database_, amounts, 1));
        }
    }
    return without_other_gpus(std::move(amounts));
}

void CaptureReader::replay_live(ImageId image, TimeRange range,
                                const std::function<void(Time, StackId, Bytes)>& visit) const {
    Time time = range.from;
    const auto feed = [&](std::span<const TrackEntry> entries) {
        for (const auto& [stack, amount] : entries) {
            if (!is_left_out(stack)) {
                visit(time, stack, Bytes{amount.bytes});
            }
        }
    };
    replay_track(*database_, tables().blocks(device_.is_gpu).live, image, time, feed);
    std::vector<TrackEntry> entries;
    for (Query row = database_->query("SELECT time_us, data FROM track_changes WHERE track = ? AND image = ? "
                                      "AND time_us > ? AND time_us <= ? ORDER BY time_us",
                                      tables().blocks(device_.is_gpu).live, image, range.from, range.to);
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
            add_allocated(*database_, tables().blocks(device_.is_gpu).allocated, image, range.to, 1, amounts);
            add_allocated(*database_, tables().blocks(device_.is_gpu).allocated, image, range.from, -1, amounts);
        }
    }
    return without_other_gpus(std::move(amounts));
}

std::vector<BlockLife> CaptureReader::block_lives(TimeRange range) const {
    constexpr std::int64_t largest = std::int64_t{1} << 47U;
    std::vector<BlockLife> lives =
        tables()
            .blocks(device_.is_gpu)
            .lives.read(*database_,
                        "WHERE born_us BETWEEN 0 AND ? AND ifnull(died_us >= max(?, born_us), TRUE) AND "
                        "stack BETWEEN 1 AND ? AND bytes BETWEEN 1 AND ? AND size BETWEEN 0 AND bytes",
                        range.to, range.from, id_limit("stacks") - 1, largest);
    std::erase_if(lives, [&](const BlockLife& life) { return is_left_out(life.stack); });
    return lives;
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
