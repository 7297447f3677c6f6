#include <gmock/gmock.h>

#include "analysis/queries/scope.hpp"
#include "store/write/capture_writer.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::store {
namespace {

using namespace std::chrono_literals;

class SeriesTest : public testing::Test {
protected:
    void add(Time time, std::int64_t rss, ImageId image = {1}, std::optional<std::int64_t> spike = {}) {
        Sample sample{.family = Family::Process, .subject = {image}, .time = time, .spike = spike};
        sample.set(Metric::Rss, rss);
        writer.add_sample(sample);
    }

    Series rss(TimeRange range, std::size_t points, ImageId image = {1}) {
        return CaptureReader(path).series(Metric::Rss, {image}, range, points);
    }

    test::TemporaryFolder folder;
    std::filesystem::path path = folder / "run.memtide";
    CaptureWriter writer{path, {}};
};

TEST_F(SeriesTest, NoSpikeOrDipIsThinnedAwayAtAnyZoom) {
    for (Time time = 0s; time <= 5h; time += 500ms) {
        add(time,
            time == 1000s   ? 9000
            : time == 2000s ? 3
                            : 500,
            {1}, time == 3000s ? std::optional(7000) : std::nullopt);
        if (time % 10min == 0s) {
            writer.commit(time);
        }
    }
    writer.finish(5h, {});
    for (const std::size_t points : {10, 100, 1000, 100'000}) {
        const Series all = rss({0s, 5h}, points);
        EXPECT_EQ(analysis::highest_point(all)->max, 9000);
        EXPECT_EQ(std::ranges::min(all, {}, &Point::min).min, 3);
        EXPECT_EQ(analysis::highest_point(rss({2500s, 3500s}, points))->max, 7000);
        EXPECT_LE(all.size(), 11 * points);
        EXPECT_TRUE(std::ranges::is_sorted(all, std::less_equal{}, &Point::time));
    }
    EXPECT_EQ(rss({5h - 10s, 5h}, 1000).size(), 21U) << "the newest samples are all there";
    EXPECT_LT(rss({0s, 100s}, 1000).size(), 15U) << "old ones are coarser";
}

TEST_F(SeriesTest, TheTailOfAGrowingCaptureShowsAtEveryZoom) {
    for (Time time = 0s; time <= 1234s; time += 250ms) {
        add(time, time.count());
    }
    writer.commit(1234s);
    for (const std::size_t points : {1, 10, 100, 10'000}) {
        EXPECT_EQ(rss({0s, 1234s}, points).back().value, Time{1234s}.count()) << points;
    }
}

TEST_F(SeriesTest, AShortLivedProcessOutlastsTheFineLevels) {
    add(1s, 77, {2});
    writer.put_image({.id = {2}, .ended = 2s});
    add(1s, 88, {3});
    writer.commit(72h);
    EXPECT_THAT(rss({0s, 10s}, 1000, {2}), testing::ElementsAre(Point{1s, 77, 77, 77}));
    EXPECT_THAT(rss({0s, 10s}, 1000, {3}), testing::ElementsAre(Point{1s, 88, 88, 88}));
}

TEST_F(SeriesTest, MetricsReadTogetherKeepTheirOwnValuesAndGaps) {
    add(1s, 5, {1}, 9);
    Sample sample{.family = Family::Process, .subject = {ImageId{1}}, .time = 2s};
    sample.set(Metric::Rss, 6);
    sample.set(Metric::MinorFaults, 70);
    sample.set(Metric::Swap, 800);
    writer.add_sample(sample);
    writer.finish(2s, {});
    const std::array metrics{Metric::Rss, Metric::MinorFaults, Metric::Swap, Metric::Threads};
    EXPECT_THAT(CaptureReader(path).series_together(metrics, {ImageId{1}}, {0s, 2s}, 100),
                testing::ElementsAre(Series{{1s, 5, 5, 9}, {2s, 6, 6, 6}}, Series{{2s, 70, 70, 70}},
                                     Series{{2s, 800, 800, 800}}, Series{}));
}

TEST_F(SeriesTest, WhatWasNotMeasuredIsUnknownAndNotZero) {
    add(1s, 5);
    writer.finish(1s, {});
    EXPECT_THAT(CaptureReader(path).series(Metric::Swap, {ImageId{1}}, {0s, 1s}, 10), testing::IsEmpty());
}

}  // namespace
}  // namespace memtide::store
