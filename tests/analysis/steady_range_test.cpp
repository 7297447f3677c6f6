#include "analysis/curves/steady_range.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

namespace memtide::analysis {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

/// `mebibytes` gives the height at each time in seconds.
template <class Shape>
Series curve(double seconds, Shape mebibytes) {
    Series series;
    for (int step = 0; step <= 1000; ++step) {
        const double time = seconds * step / 1000;
        const auto value = std::llround(mebibytes(time) * mib);
        series.push_back({from_seconds(time), value, value, value});
    }
    return series;
}

double growth(const Series& series, TimeRange range) {
    return static_cast<double>(point_at(series, range.to)->value - point_at(series, range.from)->value) / mib;
}

TEST(SteadyRange, LeavesOutImportsSpikesAndTearDown) {
    for (int seed = 0; seed < 100; ++seed) {
        std::mt19937 random(seed);
        const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
        const double length = between(20, 60);
        const double imports_end = between(1, 6);
        const double teardown = length - between(0.3, 1.5);
        const double rate = between(0, 5);
        const double spike = between(20, 400);
        const auto imported = [&](double time) { return 200 * std::min(1.0, time / imports_end); };
        const Series memory = curve(length, [&](double time) {
            if (time > teardown) {
                return 150 * (length - time) / (length - teardown);
            }
            return imported(time) +
                   (time > imports_end ? rate * (time - imports_end) + (between(0, 1) < 0.3 ? spike : 0) : 0);
        });
        const TimeRange range = steady_range({.memory = memory, .imported = curve(length, imported)});
        SCOPED_TRACE(seed);
        EXPECT_THAT(to_seconds(range.from), AllOf(Ge(imports_end - 0.1), Le(imports_end + 2)));
        EXPECT_THAT(to_seconds(range.to), AllOf(Ge(teardown - 5), Le(teardown)));
        EXPECT_NEAR(growth(memory, range), rate * to_seconds(range.length()), 1);
    }
}

TEST(SteadyRange, APlateauThatSagsWhileStepsGoOnIsNoTearDown) {
    const Series memory = curve(9, [](double time) {
        return time < 5 ? 14 * time : time < 6 ? 70 : time < 8.5 ? 67 : 5;
    });
    const TimeRange steps{from_seconds(1), from_seconds(8.4)};
    EXPECT_GT(to_seconds(steady_range({.memory = memory, .steps = steps}).to), 8.3);
}

TEST(SteadyRange, ASpikeBeforeASaggingPlateauIsNotWhereTearDownBegins) {
    const Series memory = curve(7, [](double time) {
        return time > 6.9 ? 0 : std::abs(time - 3.8) < 0.05 ? 100 : time < 5.3 ? 10.5 : 10;
    });
    EXPECT_GT(to_seconds(steady_range({.memory = memory}).to), 6.8);
}

TEST(SteadyRange, ASlowExitIsTearDownButALongLastPhaseIsNot) {
    const auto end_with_pause = [](double pause, Ending ending) {
        const Series memory = curve(42 + pause, [&](double time) {
            return time < 40 ? 200 + 10 * time : std::min(200.0, 100 * (42 + pause - time));
        });
        return to_seconds(steady_range({.memory = memory, .ending = ending}).to);
    };
    EXPECT_NEAR(end_with_pause(4, Ending::Exited), 40, 0.1);
    EXPECT_GT(end_with_pause(4, Ending::Killed), 43);
    EXPECT_GT(end_with_pause(15, Ending::Exited), 54);
}

TEST(SteadyRange, ASawtoothDoesNotGrow) {
    for (const double period : {3.0, 7.0, 11.0, 17.0}) {
        const Series memory = curve(100, [&](double time) { return 50 + 100 * std::fmod(time + 1, period) / period; });
        const TimeRange range = steady_range({.memory = memory, .ending = Ending::Open});
        EXPECT_NEAR(growth(memory, range), 0, 12) << period;
        EXPECT_GT(to_seconds(range.length()), 50) << period;
    }
}

TEST(SteadyRange, LoadingDataIsWarmUpButALateImportIsNot) {
    const Series memory = curve(100, [](double time) { return 1000 * std::min(1.0, time / 10) + time; });
    const Series imported = curve(100, [](double time) { return time < 0.5 ? 0.0 : time < 90 ? 10.0 : 60.0; });
    const TimeRange range = steady_range({.memory = memory, .imported = imported});
    EXPECT_NEAR(to_seconds(range.from), 10, 0.2);
    EXPECT_NEAR(to_seconds(range.to), 100, 0.2);
}

TEST(SteadyRange, StepsShowWhereLoadingEndsAndSavingBegins) {
    const Series memory = curve(12, [](double time) { return 10 * std::min(time, 9.0); });
    const TimeRange steps{from_seconds(4), from_seconds(9)};
    const TimeRange range = steady_range({.memory = memory, .steps = steps});
    EXPECT_NEAR(to_seconds(range.from), 4, 0.2);
    EXPECT_NEAR(to_seconds(range.to), 9, 0.2);
    EXPECT_NEAR(to_seconds(steady_range({.memory = memory, .steps = steps, .ending = Ending::Killed}).to), 12, 0.2);
}

TEST(SteadyRange, AnUntouchedBufferDoesNotEndTheImports) {
    const auto imported = [](double time) { return 30 * std::min(time, 6.0) + (time > 1.2 && time < 1.5 ? 200 : 0); };
    const Series memory = curve(30, [&](double time) { return imported(time) + 40 * std::max(0.0, time - 6); });
    EXPECT_NEAR(to_seconds(steady_range({.memory = memory, .imported = curve(30, imported)}).from), 6, 0.2);
}

TEST(SteadyRange, ASlowLeakIsMeasuredBetweenTheRareLowsOfHeavyChurn) {
    for (int seed = 0; seed < 50; ++seed) {
        std::mt19937 random(seed);
        const Series memory =
            curve(60, [&](double time) { return time + (random() % 25 == 0 ? 50 : 100 + random() % 300); });
        const TimeRange range = steady_range({.memory = memory, .ending = Ending::Open});
        EXPECT_NEAR(growth(memory, range), to_seconds(range.length()), 0.1) << seed;
        EXPECT_GT(to_seconds(range.length()), 40) << seed;
    }
}

TEST(SteadyRange, ALeakThatSpeedsUpALittleIsFollowedToItsEnd) {
    const Series memory = curve(4, [](double time) { return 15 * time + time * time / 4 + std::fmod(time, 0.1) * 20; });
    EXPECT_GT(to_seconds(steady_range({.memory = memory}).to), 3.8);
}

TEST(SteadyRange, WorkersThatCopiedPagesEndTheRangeWhenTheyExit) {
    const Series footprint = curve(10, [](double time) {
        return time < 9 ? 140 + 40 * time : time < 9.5 ? 125.0 : 140 * (10 - time) * 2;
    });
    const TimeRange range = steady_range({.memory = curve(10, [](double) { return 130.0; }), .footprint = footprint});
    EXPECT_GT(growth(footprint, range), 340);
}

TEST(SteadyRange, TheLastRushBeforeAKillIsKept) {
    const Series memory =
        curve(100, [](double time) { return 100 + 5 * std::fmod(time, 1) + std::max(0.0, time - 98) * 4000; });
    EXPECT_GT(growth(memory, steady_range({.memory = memory, .ending = Ending::Killed})), 7000);
}

TEST(SteadyRange, ABriefJobsOwnWorkIsNotTakenForItsImports) {
    const auto points = [](std::initializer_list<std::pair<double, std::int64_t>> values) {
        Series series;
        for (const auto& [seconds, mebibytes] : values) {
            series.push_back({from_seconds(seconds), mebibytes * mib});
        }
        return series;
    };
    const Series memory = points({{0, 0}, {0.01, 1}, {0.03, 40}, {0.05, 80}, {0.06, 97}, {0.07, 0}});
    const TimeRange range =
        steady_range({.memory = memory,
                      .footprint = points({{0.011, 5}, {0.031, 45}, {0.051, 85}, {0.069, 20}}),
                      .imported = points({{0, 0}, {0.01, 1}, {0.03, 2}, {0.05, 2}, {0.06, 2}, {0.07, 0}})});
    EXPECT_EQ(growth(memory, range), 96);
}

TEST(SteadyRange, AProgramThatIsOverAtOnceIsShownWhole) {
    const Series memory = curve(0.05, [](double time) { return time < 0.04 ? 0.0 : 100.0; });
    EXPECT_EQ(growth(memory, steady_range({.memory = memory})), 100);
}

TEST(Points, APartOfACurveIsNotEmptyWhenItsSpanOverflows) {
    const Series curve{{.time = Time::min()}, {.time = Time{5}}, {.time = Time{9}}};
    const Time length = Time::min() / 32;
    EXPECT_EQ(first_part(Points(curve).subspan(1), length).size(), 1U);
    EXPECT_EQ(last_part(curve, length).size(), 1U);
}

}  // namespace
}  // namespace memtide::analysis
