#include "analysis/queries/holders.hpp"

#include <gmock/gmock.h>

#include "store/write/capture_writer.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

/// A list that is first read at 100 s, gains an item each second, and is emptied as its process ends at 1,003 s.
HolderRow row_in(TimeRange range) {
    const test::TemporaryFolder folder;
    const auto path = folder / "run.memtide";
    {
        store::CaptureWriter writer(path, {.command = "job"});
        writer.put_image({.id = {1}, .pid = {100}, .ended = 1003s});
        writer.put_holder({.id = {1}, .image = {1}, .module = "job", .expression = "kept", .type = "list"});
        for (int second = 100; second <= 1002; ++second) {
            writer.add_holder_length(
                {HolderId{1}, std::chrono::seconds(second), second <= 1000 ? second : 1002 - second});
        }
        writer.finish(1003s, {.code = 0});
    }
    const store::CaptureReader capture(path);
    const std::vector<HolderRow> rows = holders_in(Scope(capture), range);
    return rows.empty() ? HolderRow{} : rows.front();
}

TEST(Holders, ALongRunIsOutlinedBetweenItsFirstReadingAndItsTearDown) {
    const HolderRow row = row_in({0s, 1003s});
    EXPECT_EQ(std::tuple(row.items, row.growth, row.items_per_second), std::tuple(1000, 900, 1.0));
    ASSERT_EQ(row.lengths.size(), HolderRow::outline_parts + 1);
    EXPECT_EQ(row.lengths[HolderRow::outline_parts / 2].value, 550);
}

TEST(Holders, ARangeBeginsWithTheReadingBeforeIt) {
    const HolderRow row = row_in({200'500ms, 203'500ms});
    EXPECT_EQ(std::tuple(row.items, row.growth, row.lengths.size()), std::tuple(203, 3, 4));
    EXPECT_EQ(row_in({1003s, 1003s}).items, 1000);
    EXPECT_THAT(row_in({0s, 99s}).lengths, testing::IsEmpty());
}

}  // namespace
}  // namespace memtide::analysis
