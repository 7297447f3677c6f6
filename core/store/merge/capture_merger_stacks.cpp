#include <algorithm>
#include <utility>

#include "store/merge/capture_merger.hpp"
#include "store/read/element.hpp"
#include "store/read/track_reader.hpp"
#include "store/tables.hpp"

// The same code in two parts becomes the same frames and stacks, so that a site is one row for all ranks.

namespace memtide::store {
namespace {

/// The snapshots of many parts together would be finer than any view needs.
constexpr int most_periodic_snapshots = 20'000;

struct Turn {
    Time time{};
    std::size_t part = 0;
    SnapshotReason reason = SnapshotReason::Periodic;
    /// What was still live in the part no longer counts.
    bool is_end = false;
};

}  // namespace

void CaptureMerger::copy_stacks(Part& part) {
    StackWriter& writer = writer_.stacks();
    const std::vector<Frame> frames = part.capture->frames();
    std::vector<FrameId> frame_ids(frames.size());
    for (std::size_t index = 1; index < frames.size(); ++index) {
        frame_ids[index] = writer.add_frame(frames[index]);
    }
    const std::vector<StackInfo> stacks = part.capture->stacks();
    part.stacks.resize(stacks.size());
    std::vector<FrameId> path;
    part.capture->for_each_path([&](StackId stack, std::span<const FrameId> own) {
        path.clear();
        std::ranges::transform(own, std::back_inserter(path),
                               [&](FrameId frame) { return frame_ids[index_of(frame)]; });
        const StackInfo& info = stacks[index_of(stack)];
        part.stacks[index_of(stack)] = writer.add_stack(
            path, info.domain, info.heap, part.gpus.contains(info.gpu) ? part.gpus.at(info.gpu) : GpuId{});
    });
    if (std::ranges::count(part.stacks, StackId{}) > 1) {
        part.database().fail_damaged("a stack is missing");
    }
    for (std::size_t index = 1; index < stacks.size(); ++index) {
        std::vector<HistogramBucket> buckets = part.capture->histograms(StackId{static_cast<std::int32_t>(index)});
        for (HistogramBucket& bucket : buckets) {
            bucket.stack = part.stacks[index];
        }
        writer_.add_histograms(buckets);
    }
    for (Query row = part.database().query(
             "SELECT names.text, line, source_lines.text FROM source_lines JOIN names ON names.id = file");
         row.next();) {
        writer.add_source(row.text(0), std::array{SourceLine{row.get<int>(1), row.text(2)}});
    }
}

void CaptureMerger::copy_snapshots(bool on_gpus) {
    const BlockTables& blocks = tables().blocks(on_gpus);
    std::vector<Turn> turns;
    for (std::size_t index = 0; index < parts_.size(); ++index) {
        const Part& part = parts_[index];
        const std::vector<SnapshotInfo> snapshots = blocks.snapshots.read(part.database(), "ORDER BY time_us");
        for (const SnapshotInfo& snapshot : snapshots) {
            turns.push_back({part.start + snapshot.time, index, snapshot.reason});
        }
        if (!snapshots.empty() && part.end < end_) {
            turns.push_back({std::max(part.end, turns.back().time) + Time{1}, index, SnapshotReason::Death, true});
        }
    }
    std::ranges::stable_sort(turns, {}, &Turn::time);

    Snapshot snapshot{.on_gpus = on_gpus};
    const auto add = [&](const Part& part, Track track, ImageId image, std::span<const TrackEntry> entries, bool gone) {
        for (const auto& [stack, amount] : entries) {
            StackChange change{part.image(image), element(part.database(), part.stacks, stack.value)};
            (track == blocks.live ? change.live : change.allocated) = gone ? -amount : amount;
            snapshot.changes.push_back(change);
        }
    };
    std::vector<Time> copied_until(parts_.size(), Time::min());
    std::optional<Time> written;
    for (auto turn = turns.begin(); turn != turns.end(); ++turn) {
        const Part& part = parts_[turn->part];
        const Time until = turn->time - part.start;
        for (Query row = part.database().query(
                 "SELECT track, image, data FROM track_changes WHERE track IN (?, ?) AND time_us > ? AND time_us <= ?",
                 blocks.live, blocks.allocated, std::exchange(copied_until[turn->part], until), until);
             row.next();) {
            std::vector<TrackEntry> entries;
            decode_or_fail(part.database(), row.blob(2), entries);
            add(part, row.get<Track>(0), row.get<ImageId>(1), entries, false);
        }
        for (const Image& image : turn->is_end ? part.capture->images() : std::vector<Image>{}) {
            replay_track(part.database(), blocks.live, image.id, until,
                         [&](std::span<const TrackEntry> entries) { add(part, blocks.live, image.id, entries, true); });
        }
        snapshot.time = turn->time;
        snapshot.reason = std::max(snapshot.reason, turn->reason);
        const bool is_due = snapshot.reason != SnapshotReason::Periodic || !written ||
                            turn->time - *written >= end_ / most_periodic_snapshots;
        if (turn + 1 == turns.end() || (is_due && turn[1].time > turn->time) ||
            turn[1].time - turn->time > end_ / most_periodic_snapshots) {
            written = turn->time;
            writer_.add_snapshot(std::exchange(snapshot, {.on_gpus = on_gpus}));
        }
    }
}

}  // namespace memtide::store
