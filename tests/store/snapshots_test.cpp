#include <gmock/gmock.h>

#include <random>
#include <set>

#include "store/read/capture_reader.hpp"
#include "store/write/capture_writer.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::store {
namespace {

using namespace std::chrono_literals;

constexpr int stack_count = 300;
constexpr int seconds = 2400;

/// Random changes to three images under a tight budget, with the truth kept beside.
class ThinnedCapture : public testing::TestWithParam<int> {
protected:
    void SetUp() override {
        std::mt19937_64 random(GetParam());
        CaptureWriter writer(path, {}, {.live = {3 * mib}, .allocated = {mib}});
        for (int line = 1; line <= stack_count; ++line) {
            writer.stacks().add_stack(std::array{writer.stacks().add_frame({.file = "job.py", .line = line})},
                                      Domain::Heap);
        }
        for (const Image& image : images) {
            writer.put_image(image);
        }
        StackAmounts live(stack_count + 1);
        for (int second = 0; second <= seconds; ++second) {
            Snapshot snapshot{std::chrono::seconds(second),
                              second == 700 ? SnapshotReason::Death : SnapshotReason::Periodic};
            for (int change = 0; second > 0 && change < 200; ++change) {
                const auto bytes = static_cast<std::int64_t>(random() % 2'000'001) - 1'000'000;
                snapshot.changes.push_back({{change % 3 + 1},
                                            {static_cast<int>(random() % stack_count) + 1},
                                            {bytes, bytes % 7, bytes % 1000},
                                            {1000, 1}});
            }
            // A spike and a dip of one snapshot each.
            const std::map<int, std::int64_t> jumps{
                {333, 50 * gib}, {334, -50 * gib}, {555, -50 * gib}, {556, 50 * gib}};
            if (jumps.contains(second)) {
                snapshot.changes.push_back({{1}, {1}, {jumps.at(second)}});
            }
            for (const StackChange& change : snapshot.changes) {
                live[static_cast<std::size_t>(change.stack.value)] += change.live;
            }
            truth[snapshot.time] = live;
            writer.add_snapshot(snapshot);
            if (second % 40 == 0) {
                writer.commit(snapshot.time);
            }
        }
        writer.finish(std::chrono::seconds(seconds), {});
    }

    test::TemporaryFolder folder;
    std::filesystem::path path = folder / "run.memtide";
    std::vector<Image> images{{.id = {1}, .probed = true}, {.id = {2}, .probed = true}, {.id = {3}, .probed = true}};
    std::map<Time, StackAmounts> truth;
};

TEST_P(ThinnedCapture, WhatIsKeptIsExactAndIncludesTheExtremes) {
    const CaptureReader reader(path);
    std::vector<Time> times;
    for (const SnapshotInfo& snapshot : reader.snapshots()) {
        times.push_back(snapshot.time);
        ASSERT_TRUE(reader.live_at(snapshot.time, images) == truth.at(snapshot.time)) << to_seconds(snapshot.time);
    }
    EXPECT_LT(times.size(), seconds / 4U);
    EXPECT_THAT(times, testing::IsSupersetOf<Time>({0s, 333s, 555s, 700s, 2391s, 2392s, 2399s, 2400s}));
    CaptureWriter(folder / "empty.memtide", {}).finish(0s, {});
    const auto of_snapshots = std::filesystem::file_size(path) - std::filesystem::file_size(folder / "empty.memtide");
    EXPECT_LT(of_snapshots, 1900U * kib) << "a quarter of the budget, as the run is short";

    for (const TimeRange range : {TimeRange{0s, 2400s}, TimeRange{123s, 1011s}, TimeRange{2390s, 2395s}}) {
        Amount total;
        for (const Amount& amount : reader.allocated_in(range, images)) {
            total += amount;
        }
        EXPECT_NEAR(static_cast<double>(total.bytes), 200'000 * to_seconds(range.length()), 1000);
    }
}

TEST_P(ThinnedCapture, ACancelledReplayEndsWithTheSnapshotInHand) {
    std::stop_source stop;
    const CaptureReader reader(path, stop.get_token());
    std::set<Time> visited;
    const auto cancel = [&](Time time, StackId /*stack*/, Bytes /*change*/) {
        visited.insert(time);
        stop.request_stop();
    };
    EXPECT_ANY_THROW(reader.replay_live(images.front().id, {0s, 2400s}, cancel));
    EXPECT_EQ(visited.size(), 1U);
}

INSTANTIATE_TEST_SUITE_P(Seeds, ThinnedCapture, testing::Values(1, 2));

TEST(TrackCodec, RoundTripsAndRefusesDamage) {
    std::mt19937_64 random(3);
    for (const int count : {0, 1, 40, 5000}) {
        std::vector<TrackEntry> entries;
        for (int index = 1; index <= count; ++index) {
            entries.push_back({{index * 3}, {static_cast<std::int64_t>(random()) >> (index % 64), -index, 65536}});
        }
        const Blob data = encode_entries(entries);
        std::vector<TrackEntry> decoded;
        ASSERT_TRUE(decode_entries(data, decoded));
        EXPECT_TRUE(decoded == entries);
        EXPECT_FALSE(decode_entries(BlobView(data).first(data.size() - 1), decoded));

        decoded.clear();
        ASSERT_TRUE(decode_entries(data, decoded, Columns::OnlyBytes));
        for (TrackEntry& entry : entries) {
            entry.amount = {entry.amount.bytes};
        }
        EXPECT_TRUE(decoded == entries);
        EXPECT_FALSE(decode_entries(BlobView(data).first(data.size() / 8), decoded, Columns::OnlyBytes));
    }
    std::vector<TrackEntry> decoded;
    EXPECT_FALSE(decode_entries(Blob{0, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F}, decoded)) << "a huge count";
}

}  // namespace
}  // namespace memtide::store
