#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "wire/ring_reader.hpp"

namespace memtide::wire {
namespace {

class RingTest : public testing::Test {
protected:
    /// The addresses of one round's releases.
    std::vector<std::uint64_t> drain(bool writers_dead = false) {
        std::vector<std::uint64_t> addresses;
        reader.begin_round(writers_dead);
        for (; const Record* record = reader.peek(); reader.pop()) {
            addresses.push_back(record->as<Release>().value_or(Release{}).address);
        }
        reader.end_round();
        return addresses;
    }

    std::unique_ptr<Ring> ring = std::make_unique<Ring>();
    RingReader reader{*ring};
};

TEST_F(RingTest, ManyWritersLoseAndReorderNothing) {
    constexpr std::uint64_t writer_count = 4;
    constexpr std::uint64_t each = 60'000;
    std::vector<std::jthread> writers;

    for (std::uint64_t writer = 0; writer < writer_count; ++writer) {
        writers.emplace_back([this, writer] {
            const std::string tail(200, 'x');
            for (std::uint64_t count = 0; count < each; ++count) {
                while (!write(*ring, Release{.address = count * writer_count + writer}, {tail.data(), count % 200})) {
                    std::this_thread::yield();
                }
            }
        });
    }
    std::array<std::uint64_t, writer_count> next{};
    std::uint64_t misplaced = 0;
    for (std::uint64_t seen = 0; seen < writer_count * each;) {
        for (const std::uint64_t address : drain()) {
            misplaced += address / writer_count == next.at(address % writer_count)++ ? 0 : 1;
            ++seen;
        }
    }
    EXPECT_EQ(misplaced, 0U);
    EXPECT_GT(reader.bytes_read(), 10 * Ring::capacity);
}

TEST_F(RingTest, SpilledReleasesKeepTheirPlaceInTheOrder) {
    std::vector<std::uint64_t> expected;
    std::uint64_t address = 1;
    for (; write(*ring, Release{.address = address}); ++address) {
        expected.push_back(address);
    }
    for (const std::uint64_t last = address + Ring::most_sampled_blocks; address < last; ++address) {
        ASSERT_TRUE(spill(*ring, {.address = address}));
        expected.push_back(address);
    }
    // Read a little, so that the next record fits in the ring while the spilled ones still wait.
    reader.begin_round(false);
    std::vector<std::uint64_t> seen;
    for (; seen.size() < 100; reader.pop()) {
        seen.push_back(reader.peek()->as<Release>()->address);
    }
    reader.end_round();
    ASSERT_TRUE(write(*ring, Release{.address = address}));
    expected.push_back(address);

    std::ranges::copy(drain(), std::back_inserter(seen));
    EXPECT_TRUE(seen == expected);
    EXPECT_EQ(spilled_count(*ring), 0U);
}

TEST_F(RingTest, AHalfWrittenRecordIsWaitedForUntilItsWriterIsDead) {
    write(*ring, Release{.address = 1});
    reserve(*ring, 48);
    std::uint64_t* with_length = reserve(*ring, 48);
    with_length[0] = RecordWord{48, 0}.pack();
    with_length[1] = ~std::uint64_t{0};
    write(*ring, Release{.address = 2});
    EXPECT_THAT(drain(), testing::ElementsAre(1));
    EXPECT_THAT(drain(true), testing::ElementsAre(2));
    EXPECT_FALSE(reader.corrupt());
}

TEST_F(RingTest, GarbageStopsTheReaderAndNothingElse) {
    std::mt19937_64 random(7);
    int stopped = 0;
    for (int round = 0; round < 300; ++round) {
        std::fill_n(ring->words, 1024, 0);
        ring->head = ring->tail = 0;
        reader = RingReader(*ring);
        for (std::uint64_t address = 1; address <= 100; ++address) {
            write(*ring, Release{.address = address});
        }
        for (int hit = 0; hit < 3; ++hit) {
            ring->words[random() % 500] = random() >> (random() % 64);
        }
        ring->head += round % 10 == 0 ? random() : 0;
        EXPECT_LE(drain(round % 2 == 0).size(), 500U);
        stopped += reader.corrupt() ? 1 : 0;
    }
    EXPECT_GT(stopped, 50);
}

}  // namespace
}  // namespace memtide::wire
