#include <gtest/gtest.h>

#include "store/read/capture_reader.hpp"
#include "store/write/capture_writer.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::store {
namespace {

TEST(BlockLives, StayWithinTheirBudgetAndKeepTheirSums) {
    constexpr std::int64_t budget = 8000;
    constexpr std::int64_t count = 100'000;
    constexpr Bytes each{256 * kib};
    const test::TemporaryFolder folder;
    {
        CaptureWriter writer(folder / "run.memtide", {}, {.lives = budget});
        const StackId stack =
            writer.stacks().add_stack(std::array{writer.stacks().add_frame({.file = "job.py"})}, Domain::Heap);
        writer.put_image({.id = {1}, .pid = {10}});
        for (std::int64_t serial = 1; serial <= count; ++serial) {
            const auto died = serial % 100 == 0 ? std::nullopt : std::optional(Time{serial + 1});
            writer.put_block_lives(std::array{BlockLife{{1}, serial, {1}, stack, Time{serial}, died, {64}, each}});
            if (serial % 1000 == 0) {
                writer.commit(Time{serial});
            }
        }
        writer.finish(Time{count + 1}, {});
    }
    const std::vector<BlockLife> lives = CaptureReader(folder / "run.memtide").block_lives({Time{}, Time{count}});
    Bytes alive;
    Bytes dead;
    for (const BlockLife& life : lives) {
        (life.died ? dead : alive) += life.bytes;
    }
    EXPECT_LE(std::ssize(lives), budget);
    // The turnover has cost the few survivors nothing.
    EXPECT_EQ(alive.count, count / 100 * each.count);
    EXPECT_NEAR(static_cast<double>(dead.count) / (0.99 * static_cast<double>(count * each.count)), 1, 0.15);
}

}  // namespace
}  // namespace memtide::store
