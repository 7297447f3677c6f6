// Properties of the detector of growth, on seeded families of synthetic curves.

#include "analysis/curves/trend.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>

#include "analysis/curves/peaks.hpp"

namespace memtide::analysis {
namespace {

constexpr double least = 4 * mib;
constexpr int seeds = 300;
/// With few points and many spikes, noise is now and then bound to look like growth, and growth like noise.
constexpr int rare = seeds / 100;

TEST(Roughness, IsNothingForSteadyGrowthOrOneSpikeAndTheToothForChurn) {
    const auto roughness = [](const std::function<std::int64_t(int)>& value_at) {
        Series curve;
        for (int second = 0; second < 50; ++second) {
            curve.push_back({std::chrono::seconds(second), value_at(second)});
        }
        return roughness_of(curve);
    };
    EXPECT_EQ(roughness([](int second) { return second * mib + (second == 20 ? gib : 0); }), 0);
    EXPECT_EQ(roughness([](int second) { return second * mib + second % 2 * 8 * mib; }), 8 * mib);
}

/// Draws the parts of one curve. Time runs from 0 to 1, and heights are in MiB.
class Draw {
public:
    explicit Draw(unsigned seed)
        : random_(seed), seconds_(spread(8, 80'000)), points_(static_cast<int>(spread(40, 1500))) {}

    /// Not std's distributions, whose results differ between libraries.
    double between(double low, double high) { return std::lerp(low, high, static_cast<double>(random_()) / 0x1p32); }
    double spread(double low, double high) { return std::exp(between(std::log(low), std::log(high))); }

    /// Adds a constant, a ripple, and passing spikes at up to a third of the points.
    Series curve_of(const std::function<double(double)>& shape) {
        const double base = spread(10, 5000);
        const double spike = spread(1, 500);
        const double duty = between(0, 0.33);
        Series curve;
        for (int index = 0; index < points_; ++index) {
            const double along = (index + between(0, 0.8)) / points_;
            const double height =
                base + shape(along) + between(0, 0.3) + (between(0, 1) < duty ? between(0, spike) : 0);
            curve.push_back({.time = from_seconds(along * seconds_), .value = std::llround(height * mib)});
        }
        return curve;
    }

    /// `steps` counts the job's so far.
    Trend judge(const std::function<double(double)>& shape, const std::function<double(double)>& steps = {}) {
        const Series curve = curve_of(shape);
        const auto steps_in = [&](TimeRange range) {
            return steps(to_seconds(range.to) / seconds_) - steps(to_seconds(range.from) / seconds_);
        };
        return judge_curve(curve, least, steps ? StepsIn(steps_in) : StepsIn());
    }

    /// In the unit of a shape's slope.
    double slope_of(double rate) const { return rate * seconds_ / mib; }

private:
    std::mt19937 random_;
    double seconds_;
    int points_;
};

using Family = std::function<Trend(Draw&)>;

int count_growing(const Family& family) {
    int count = 0;
    for (unsigned seed = 1; seed <= seeds; ++seed) {
        Draw draw(seed);
        count += family(draw).grows() ? 1 : 0;
    }
    return count;
}

/// `family` returns the true slope along with the trend.
int count_missed_or_off(double tolerance, const std::function<std::pair<double, Trend>(Draw&)>& family) {
    int count = 0;
    for (unsigned seed = 1; seed <= seeds; ++seed) {
        Draw draw(seed);
        const auto [slope, trend] = family(draw);
        count += trend.grows() && std::abs(draw.slope_of(trend.rate) / slope - 1) <= tolerance ? 0 : 1;
        EXPECT_TRUE(!trend.grows() || (0 < trend.slowest && trend.slowest < trend.rate && trend.rate < trend.fastest));
    }
    return count;
}

double tooth(double along, double teeth, double phase) {
    return std::fmod(along * teeth + phase, 1);
}

TEST(Trend, ChurnAloneIsNoGrowth) {
    EXPECT_EQ(count_growing([](Draw& draw) {
                  const double churn = draw.spread(1, 500);
                  return draw.judge([&](double) { return draw.between(0, churn); });
              }),
              0);
}

TEST(Trend, ASawtoothIsNoGrowth) {
    EXPECT_LE(count_growing([](Draw& draw) {
                  return draw.judge(
                      [height = draw.spread(10, 2000), teeth = draw.between(2.2, 12),
                       phase = draw.between(0, 1)](double along) { return height * tooth(along, teeth, phase); });
              }),
              rare);
}

TEST(Trend, NorIsOneWithTeethOfDifferentLengths) {
    EXPECT_LE(count_growing([](Draw& draw) {
                  std::vector<double> starts{0};
                  while (starts.back() < 1) {
                      starts.push_back(starts.back() + draw.between(0.08, 0.24));
                  }
                  return draw.judge([&, slope = draw.spread(100, 5000)](double along) {
                      return slope * (along - *std::prev(std::ranges::upper_bound(starts, along)));
                  });
              }),
              rare);
}

/// Like a ledger of a short job, whose teeth have only a few lows each.
TEST(Trend, ASawtoothWithFewReadingsRaisesNoDoubt) {
    int doubtful = 0;
    for (unsigned seed = 1; seed <= 10 * seeds; ++seed) {
        Draw draw(seed);
        const double points = draw.between(32, 70);
        const double teeth = draw.between(4, 7);
        const double phase = draw.between(0, 1);
        Series curve;
        double along = 0;
        double work = 0;
        while (along < 1) {
            work += draw.between(0.6, 1.4) / points;
            curve.push_back({from_seconds(6 * along), std::llround((10 + 44 * tooth(work, teeth, phase)) * mib)});
            along += draw.between(0.8, 1.2) / points;
        }
        doubtful += judge_curve(curve, least).shape >= Shape::Unclear ? 1 : 0;
    }
    EXPECT_LE(doubtful, rare);
}

int count_rising_peaks(const std::function<std::function<double(double)>(Draw&)>& family) {
    int count = 0;
    for (unsigned seed = 1; seed <= seeds; ++seed) {
        Draw draw(seed);
        count += rising_peaks(draw.curve_of(family(draw)), least) ? 1 : 0;
    }
    return count;
}

TEST(RisingPeaks, ATemporaryThatIsLargerEachTimeIsFound) {
    EXPECT_GE(count_rising_peaks([](Draw& draw) {
                  return [&draw, height = draw.spread(2000, 20'000), held = draw.between(0.6, 0.8)](double along) {
                      return draw.between(0, 1) < held ? height * along : 0;
                  };
              }),
              seeds * 9 / 10);
}

TEST(RisingPeaks, NeitherChurnNorASawtoothNorALeakHasThem) {
    EXPECT_EQ(count_rising_peaks([](Draw& draw) {
                  return [&draw, churn = draw.spread(1, 500)](double) { return draw.spread(churn / 100, churn); };
              }),
              0);
    EXPECT_EQ(count_rising_peaks([](Draw& draw) {
                  return [height = draw.spread(10, 2000), teeth = draw.between(1, 40),
                          phase = draw.between(0, 1)](double along) { return height * tooth(along, teeth, phase); };
              }),
              0);
    EXPECT_EQ(count_rising_peaks(
                  [](Draw& draw) { return [height = draw.spread(10, 2000)](double along) { return height * along; }; }),
              0);
}

TEST(Trend, ASawtoothThatIsNoLongerFreedIsFound) {
    EXPECT_GE(count_growing([](Draw& draw) {
                  return draw.judge([height = draw.spread(20, 2000), teeth = draw.between(8, 16),
                                     end = draw.between(0.4, 0.6)](double along) {
                      return height * (tooth(std::min(along, end), teeth, 0) + std::max(along - end, 0.0) * teeth);
                  });
              }),
              seeds - rare);
}

TEST(Trend, ASingleStepIsNoGrowth) {
    EXPECT_LE(count_growing([](Draw& draw) {
                  return draw.judge([height = draw.spread(5, 5000), at = draw.between(0.02, 0.97),
                                     width = draw.between(0.001, 0.1)](double along) {
                      return height * std::clamp((along - at) / width, 0.0, 1.0);
                  });
              }),
              rare);
}

/// How much of its work a job has done that runs `slowing` times slower from `from` on.
std::function<double(double)> progress(double from, double slowing) {
    return [=](double along) {
        return (std::min(along, from) + std::max(along - from, 0.0) / slowing) / (from + (1 - from) / slowing);
    };
}

TEST(Trend, AJobThatSlowsDownIsJudgedByItsSteps) {
    const auto full_at = [](double earliest, double latest) {
        return [=](Draw& draw) {
            const auto done = progress(draw.between(0.4, 0.6), draw.between(4, 8));
            return draw.judge([&, size = draw.spread(100, 5000), full = draw.between(earliest, latest)](
                                  double along) { return size * std::min(done(along) / full, 1.0); },
                              [&](double along) { return 1000 * done(along); });
        };
    };
    EXPECT_GE(count_growing(full_at(1, 1)), seeds - rare);
    EXPECT_EQ(count_growing(full_at(0.1, 0.8)), 0);
}

TEST(Trend, WhatGrewBeforeTheJobSlowedDownCounts) {
    const auto done = progress(0.4, 6);
    Series curve;
    for (int point = 0; point <= 100; ++point) {
        curve.push_back({.time = from_seconds(point), .value = std::llround(100 * done(point / 100.0) * mib)});
    }
    const auto steps_in = [&](TimeRange range) {
        return 1000 * (done(to_seconds(range.to) / 100) - done(to_seconds(range.from) / 100));
    };
    EXPECT_NEAR(judge_curve(curve, least, steps_in).growth / mib, 100, 5);
    EXPECT_LT(judge_curve(curve, least).growth / mib, 25);
}

TEST(Trend, ManyQuickStepsThatLoadDataAreNoLeak) {
    EXPECT_EQ(count_growing([](Draw& draw) {
                  const auto done = progress(draw.between(0.2, 0.5), draw.between(100, 1000));
                  return draw.judge([&, size = draw.spread(20, 100)](double along) { return size * done(along); },
                                    [&](double along) { return 1e6 * done(along); });
              }),
              0);
}

TEST(Trend, ACacheThatFillsIsNoGrowth) {
    EXPECT_EQ(count_growing([](Draw& draw) {
                  return draw.judge([size = draw.spread(5, 5000), full = draw.between(0.05, 0.7)](double along) {
                      return size * std::min(along / full, 1.0);
                  });
              }),
              0);
}

TEST(Trend, ACacheOfRandomKeysIsNoGrowth) {
    EXPECT_LE(count_growing([](Draw& draw) {
                  return draw.judge([size = draw.spread(5, 5000), scale = draw.between(0.02, 0.35)](double along) {
                      return size * (1 - std::exp(-along / scale));
                  });
              }),
              rare);
}

TEST(Trend, ARiseTooSmallToMatterIsNoGrowth) {
    EXPECT_EQ(count_growing([](Draw& draw) {
                  return draw.judge([rise = draw.between(0, 3)](double along) { return rise * along; });
              }),
              0);
}

TEST(Trend, ASteadyLeakIsFoundAtItsRate) {
    EXPECT_EQ(count_missed_or_off(0.1,
                                  [](Draw& draw) {
                                      const double slope = draw.spread(8, 5000);
                                      return std::pair(slope, draw.judge([&](double along) { return slope * along; }));
                                  }),
              0);
}

TEST(Trend, ALeakAtEachEpochIsFound) {
    EXPECT_EQ(count_missed_or_off(0.35,
                                  [](Draw& draw) {
                                      const double slope = draw.spread(20, 5000);
                                      const double epochs = draw.between(4, 30);
                                      const double phase = draw.between(0, 1);
                                      return std::pair(slope, draw.judge([&](double along) {
                                          return slope / epochs * std::floor(along * epochs + phase);
                                      }));
                                  }),
              0);
}

TEST(Trend, ATableThatDoublesIsFound) {
    EXPECT_GE(count_growing([](Draw& draw) {
                  return draw.judge([size = draw.spread(40, 5000), last = draw.between(0.51, 0.9)](double along) {
                      return size * std::exp2(std::floor(std::log2(std::max(along, 1e-6) / last)));
                  });
              }),
              seeds - 5 * rare);
}

TEST(Trend, ALeakBeneathASawtoothIsFound) {
    EXPECT_LE(count_missed_or_off(0.25,
                                  [](Draw& draw) {
                                      const double slope = draw.spread(30, 5000);
                                      const double height = slope * draw.between(0.05, 0.8);
                                      const double teeth = draw.between(5, 12);
                                      const double phase = draw.between(0, 1);
                                      return std::pair(slope, draw.judge([&](double along) {
                                          return slope * along + height * tooth(along, teeth, phase);
                                      }));
                                  }),
              2 * rare);
}

TEST(Trend, AStepDoesNotCountTowardsALeak) {
    EXPECT_LE(count_missed_or_off(0.2,
                                  [](Draw& draw) {
                                      const double slope = draw.spread(20, 500);
                                      const double step = slope * draw.between(1, 30);
                                      const double at = draw.between(0.1, 0.9);
                                      return std::pair(slope, draw.judge([&](double along) {
                                          return slope * along + (along > at ? step : 0);
                                      }));
                                  }),
              2 * rare);
}

TEST(Trend, ALeakThatStartsLateIsFoundAtItsOwnRate) {
    EXPECT_EQ(count_missed_or_off(0.15,
                                  [](Draw& draw) {
                                      const double slope = draw.spread(50, 5000);
                                      const double onset = draw.between(0.3, 0.6);
                                      return std::pair(slope, draw.judge([&](double along) {
                                          return slope * std::max(0.0, along - onset);
                                      }));
                                  }),
              0);
}

TEST(Trend, ALeakGoesOnAfterALargeCacheIsFull) {
    EXPECT_LE(count_missed_or_off(0.2,
                                  [](Draw& draw) {
                                      const double slope = draw.spread(30, 100);
                                      const double cache = slope * draw.between(2, 50);
                                      const double full = draw.between(0.15, 0.45);
                                      return std::pair(slope, draw.judge([&](double along) {
                                          return slope * along + cache * std::min(along / full, 1.0);
                                      }));
                                  }),
              5 * rare);
}

TEST(Trend, OneDipDoesNotCutOffThePlateauOfAFullCache) {
    for (int dip = 32; dip < 59; ++dip) {
        for (const int second_dip : {dip, 58, 59}) {
            Series curve;
            for (int index = 0; index < 60; ++index) {
                const std::int64_t height =
                    std::min(index, 30) * 2 * mib - (index == dip || index == second_dip ? mib : 0);
                curve.push_back({.time = from_seconds(index * 0.125), .value = height});
            }
            EXPECT_EQ(judge_curve(curve, least).shape, Shape::LevelledOff) << dip << ' ' << second_dip;
        }
    }
}

/// A site's curve has few points, and moves by whole blocks.
Trend trend_of_blocks(const std::function<int(int)>& blocks_at) {
    Series curve;
    for (int second = 0; second < 16; ++second) {
        curve.push_back({std::chrono::seconds(second), blocks_at(second) * 2 * mib});
    }
    return judge_curve(curve, mib);
}

TEST(Trend, TheEndOfAFillAndOneLateBlockAreNoStairs) {
    for (int pace = 3; pace <= 12; ++pace) {
        for (int missing = pace; missing <= 2 * pace + 1; ++missing) {
            for (int late = 12; late < 16; ++late) {
                const Trend trend = trend_of_blocks(
                    [&](int second) { return std::min(second * pace, missing) + (second >= late ? 1 : 0); });
                EXPECT_FALSE(trend.grows()) << pace << ' ' << missing << ' ' << late;
            }
        }
    }
}

TEST(Trend, ALeakLongAfterAStepIsFoundAtItsOwnRate) {
    const Trend trend = trend_of_blocks([](int second) { return (second > 0 ? 50 : 0) + std::max(0, second - 10); });
    EXPECT_TRUE(trend.grows());
    EXPECT_DOUBLE_EQ(trend.rate, 2 * mib);
}

TEST(Trend, OneFallDoesNotHideALeak) {
    EXPECT_LE(count_missed_or_off(0.25,
                                  [](Draw& draw) {
                                      const double slope = draw.spread(50, 5000);
                                      const double fall = slope * draw.between(1.5, 10);
                                      const double at = draw.between(0.3, 0.9);
                                      return std::pair(slope, draw.judge([&](double along) {
                                          return slope * along + (along < at ? fall : 0);
                                      }));
                                  }),
              2 * rare);
}

TEST(Trend, TwoLoadsAreNoGrowth) {
    EXPECT_LE(count_growing([](Draw& draw) {
                  return draw.judge([size = draw.spread(10, 2000), first = draw.between(0.05, 0.45),
                                     second = draw.between(0.5, 0.95)](double along) {
                      return (along > first ? size : 0) + (along > second ? size : 0);
                  });
              }),
              rare);
}

/// Samples of 256 KiB that are born at random times in 100 s, each with the death that `death_of` gives it.
std::vector<Life> sampled_lives(Draw& draw, int count, const std::function<std::optional<double>(double)>& death_of) {
    constexpr double size = 256 * kib;
    std::vector<Life> lives;
    for (int index = 0; index < count; ++index) {
        const double born = draw.between(0, 100);
        const auto died = death_of(born);
        lives.push_back(
            {from_seconds(born), died ? std::optional(from_seconds(*died)) : std::nullopt, size, size * size});
    }
    return lives;
}

constexpr TimeRange hundred_seconds{Time{}, std::chrono::seconds(100)};

TEST(Births, SurvivorsOfEveryAgeAreALeakBeneathAnyTurnover) {
    EXPECT_GE(count_growing([](Draw& draw) {
                  const auto lives = sampled_lives(draw, 2000, [&](double born) {
                      return draw.between(0, 1) < 0.05 ? std::nullopt : std::optional(born + draw.between(0, 10));
                  });
                  return judge_lives(lives, Progress(hundred_seconds), least);
              }),
              seeds - rare);
}

TEST(Births, ACacheWhoseOldBlocksDieIsNoGrowth) {
    EXPECT_EQ(count_growing([](Draw& draw) {
                  const auto lives =
                      sampled_lives(draw, 2000, [age = draw.between(2, 60)](double born) { return born + age; });
                  return judge_lives(lives, Progress(hundred_seconds), least);
              }),
              0);
}

TEST(Births, WhatEachEpochFreesTogetherIsABuildupAndACacheIsNone) {
    for (unsigned seed = 1; seed <= 50; ++seed) {
        Draw draw(seed);
        const auto epochs = sampled_lives(draw, 2000, [](double born) { return std::ceil(born / 25) * 25; });
        EXPECT_EQ(find_buildup(epochs, hundred_seconds, least).value_or(Buildup{}).count, 4) << seed;
        EXPECT_FALSE(
            find_buildup(sampled_lives(draw, 2000, [](double born) { return born + 25; }), hundred_seconds, least))
            << seed;
    }
}

TEST(Trend, AnyCurveAtAllGetsAFiniteAnswer) {
    for (unsigned seed = 1; seed <= 10 * seeds; ++seed) {
        Draw draw(seed);
        Series curve;
        std::int64_t height = 0;
        for (unsigned index = 0; index < seed % 20; ++index) {
            height += std::llround(std::round(draw.between(-1, 2)) * draw.spread(1, 1e9));
            curve.push_back({.time = (curve.empty() ? Time{} : curve.back().time) + from_seconds(draw.spread(1e-6, 10)),
                             .value = height});
        }
        const Trend trend = judge_curve(curve, least);
        ASSERT_TRUE(std::isfinite(trend.rate + trend.growth + trend.slowest + trend.fastest + trend.threshold)) << seed;
        ASSERT_TRUE(!trend.grows() || (trend.rate > 0 && trend.range.length() > Time{})) << seed;
    }
}

}  // namespace
}  // namespace memtide::analysis
