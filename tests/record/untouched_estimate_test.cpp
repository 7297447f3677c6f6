#include "record/stacks/untouched_estimate.hpp"

#include <gtest/gtest.h>

namespace memtide::record {
namespace {

Block block_of(int stack, std::int64_t mebibytes) {
    return {.stack = StackId{stack}, .amount = {.bytes = mebibytes * mib}, .unmeasured = true};
}

std::int64_t counted_at(UntouchedEstimate& estimate, int milliseconds, std::int64_t resident, std::int64_t peak) {
    estimate.fit(std::chrono::milliseconds(milliseconds), {Bytes{resident * mib}, Bytes{peak * mib}},
                 [](StackId, const Amount&) {});
    return estimate.counted().count / mib;
}

TEST(UntouchedEstimate, ABlockThatReplacesAnotherCountsInFullOnceItIsFilled) {
    UntouchedEstimate estimate;
    estimate.add(block_of(1, 200));
    EXPECT_EQ(counted_at(estimate, 100, 200, 400), 200);
    estimate.add(block_of(1, 202));
    EXPECT_EQ(counted_at(estimate, 200, 220, 400), 220);
    EXPECT_EQ(counted_at(estimate, 201, 220, 400), 220);
    estimate.add(block_of(1, -200));
    EXPECT_EQ(counted_at(estimate, 300, 202, 402), 202);
}

TEST(UntouchedEstimate, AnUntouchedBlockIsNotGivenThePagesOfOneThatIsBeingFreed) {
    UntouchedEstimate estimate;
    estimate.add(block_of(1, 1000));
    estimate.add(block_of(2, 100));
    EXPECT_EQ(counted_at(estimate, 100, 200, 200), 200);
    EXPECT_EQ(counted_at(estimate, 2000, 200, 200), 200);
    estimate.add(block_of(2, -100));
    EXPECT_EQ(counted_at(estimate, 2100, 200, 200), 100);
}

TEST(UntouchedEstimate, ABlockWhosePagesGoBeforeItsFreeIsToldOfHasBeenTouched) {
    UntouchedEstimate estimate;
    estimate.add(block_of(1, 60));
    estimate.add(block_of(2, 30));
    EXPECT_EQ(counted_at(estimate, 100, 80, 80), 80);
    EXPECT_EQ(counted_at(estimate, 120, 55, 90), 90);
}

TEST(UntouchedEstimate, AnUntouchedBlockIsNotGivenThePeakOfATemporary) {
    UntouchedEstimate estimate;
    estimate.add(block_of(1, 1000));
    EXPECT_EQ(counted_at(estimate, 2000, 10, 10), 10);
    estimate.add(block_of(2, 100));
    estimate.add(block_of(2, -100));
    EXPECT_EQ(counted_at(estimate, 2100, 10, 110), 10);
}

}  // namespace
}  // namespace memtide::record
