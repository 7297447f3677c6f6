#include "record/stacks/heap_model.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "support/kept_messages.hpp"

namespace memtide::record {
namespace {

using wire::Source;

constexpr ImageId parent{1};
constexpr ImageId first_child{2};
constexpr ImageId second_child{3};
using system::page_size;

class HeapModelTest : public testing::Test {
protected:
    void allocate(ImageId image, std::uint64_t address, std::uint64_t size, Source source = Source::Heap,
                  double weight = 1) {
        heaps.apply(image, wire::Allocation{0, address, size, 1, weight, 1, source});
    }

    void fork(ImageId child) {
        heaps.apply(parent, wire::Fork{0, 5});
        heaps.apply(child, wire::Start{0, 5});
    }

    std::int64_t live(ImageId image) const { return builder.live_in(image).count; }

    Amount total() {
        builder.take_snapshot(SnapshotReason::Periodic);
        Amount sum;
        for (const Snapshot& snapshot : messages.all<Snapshot>()) {
            for (const StackChange& change : snapshot.changes) {
                sum += change.live;
            }
        }
        return sum;
    }

    test::KeptMessages messages;
    SnapshotBuilder builder{messages};
    HeapModel heaps{builder};
};

TEST_F(HeapModelTest, InheritedBlocksAreCountedOnceAndPassToAChildThatOutlivesItsParent) {
    allocate(parent, 0x100, 1000);
    allocate(parent, 0x200, 30);
    fork(first_child);
    fork(second_child);
    heaps.apply(first_child, wire::Release{.address = 0x200});
    EXPECT_EQ(live(parent), 1030);
    EXPECT_EQ(total().bytes, 1030);

    heaps.end(parent);
    EXPECT_EQ(live(first_child), 1000);
    EXPECT_EQ(live(second_child), 30);
    heaps.end(first_child);
    EXPECT_EQ(live(second_child), 1030);
    heaps.end(second_child);
    EXPECT_EQ(total(), Amount{});
}

TEST_F(HeapModelTest, WhatAParentHasFreedDoesNotPassToAChildThatItForksLater) {
    allocate(parent, 0x100, 1000);
    allocate(parent, 0x200, 30);
    allocate(parent, page_size, page_size, Source::Mapping);
    fork(first_child);
    heaps.apply(parent, wire::Release{.address = 0x100});
    heaps.apply(parent, wire::Release{0, page_size, page_size});
    fork(second_child);
    heaps.apply(parent, wire::Release{.address = 0x200});
    EXPECT_EQ(live(first_child), 1030 + page_size);

    heaps.end(first_child);
    EXPECT_EQ(live(second_child), 30);
    EXPECT_EQ(total().bytes, 30);
}

TEST_F(HeapModelTest, ChildrenThatStartAfterTheirParentsEndShareOneInheritance) {
    allocate(parent, 0x100, 1000);
    allocate(parent, page_size, page_size, Source::Mapping);
    heaps.apply(parent, wire::Fork{0, 5});
    heaps.apply(parent, wire::Fork{0, 6});
    allocate(parent, 0x200, 30);
    heaps.end(parent);
    heaps.apply(first_child, wire::Start{0, 5});
    heaps.apply(second_child, wire::Start{0, 6});
    EXPECT_EQ(total().bytes, 1000 + page_size);

    heaps.apply(second_child, wire::Release{0, page_size, page_size});
    heaps.end(first_child);
    EXPECT_EQ(live(second_child), 1000);
}

TEST_F(HeapModelTest, RandomMappingsMatchAPageByPageModel) {
    std::mt19937 random(11);
    std::array<bool, 200> mapped{};
    for (int step = 0; step < 5000; ++step) {
        const std::uint64_t first = random() % 180;
        const std::uint64_t count = 1 + random() % 20;
        const bool maps = random() % 2 == 0;
        maps ? allocate(parent, (first + 1) * page_size, count * page_size, Source::Mapping)
             : heaps.apply(parent, wire::Release{0, (first + 1) * page_size, count * page_size});
        std::fill_n(mapped.begin() + static_cast<std::ptrdiff_t>(first), count, maps);
        ASSERT_EQ(live(parent), std::ranges::count(mapped, true) * std::int64_t{page_size});
    }
    heaps.apply(parent, wire::Release{0, page_size, ~std::uint64_t{0}});
    EXPECT_EQ(total(), Amount{});
}

TEST_F(HeapModelTest, APeakIsCaughtJustBeforeItsFirstFree) {
    allocate(parent, 0x100, 500 * mib);
    heaps.apply(parent, wire::Release{.address = 0x100});
    const auto snapshots = messages.all<Snapshot>();
    ASSERT_EQ(snapshots.size(), 1U);
    EXPECT_EQ(snapshots[0].reason, SnapshotReason::Peak);
    EXPECT_EQ(snapshots[0].changes.at(0).live.bytes, 500 * mib);
}

TEST_F(HeapModelTest, FractionalWeightsAddUpToTheRightCount) {
    for (std::uint64_t block = 1; block <= 1000; ++block) {
        allocate(parent, block * 16, 1024, Source::Heap, 1.25);
    }
    EXPECT_EQ(total().blocks, 1250);
    EXPECT_EQ(total().bytes, 1250 * 1024);
}

TEST_F(HeapModelTest, ABlockCountsWhileItIsResizedAlthoughAnotherThreadHasItsAddress) {
    allocate(parent, 0x100, 1000);
    heaps.apply(parent, wire::Release{.address = 0x100, .provisional_for_thread = 1});
    EXPECT_EQ(total().bytes, 1000);
    heaps.apply(parent, wire::Allocation{0, 0x100, 30, 1, 1, 2, Source::Heap});
    EXPECT_EQ(total().bytes, 1030);
    allocate(parent, 0x900, 2000);
    EXPECT_EQ(total().bytes, 2030);
    heaps.apply(parent, wire::ResizeEnd{.thread = 1});
    EXPECT_EQ(total().bytes, 2030);
}

TEST_F(HeapModelTest, AResizeEndsWithoutASuccessorOrFailsOrIsNeverHeardOfAgain) {
    for (const std::uint32_t thread : {1U, 2U, 3U, 4U}) {
        allocate(parent, thread * page_size, 1U << thread);
    }
    for (const std::uint32_t thread : {1U, 2U, 3U}) {
        heaps.apply(parent, wire::Release{.address = thread * page_size, .provisional_for_thread = thread});
    }
    heaps.apply(parent, wire::ResizeEnd{.thread = 1});
    heaps.apply(parent, wire::ResizeEnd{.kept_address = 2 * page_size, .thread = 2});
    heaps.flush_lives(messages);
    EXPECT_EQ(total().bytes, 4 + 8 + 16);

    builder.advance_to(std::chrono::minutes(1));
    heaps.apply(parent, wire::Release{.address = 4 * page_size, .provisional_for_thread = 4});
    heaps.flush_lives(messages);
    EXPECT_EQ(total().bytes, 4 + 16);
    heaps.end(parent);
    EXPECT_EQ(total(), Amount{});
}

TEST_F(HeapModelTest, NonsenseFromTheRingIsIgnored) {
    allocate(parent, 0x100, 10, Source::Heap, std::nan(""));
    allocate(parent, 0x200, 10, Source::Heap, -1);
    allocate(parent, 0x300, ~std::uint64_t{0});
    allocate(parent, 0x400, 10, static_cast<Source>(200));
    allocate(parent, 0x500, page_size, Source::Remapping);
    heaps.apply(parent, wire::ResizeEnd{0, 0x100, 1});
    heaps.apply(first_child, wire::Start{0, 99});
    EXPECT_EQ(total(), Amount{});
}

}  // namespace
}  // namespace memtide::record
