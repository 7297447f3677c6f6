#include "ui/plot/viewport.hpp"

#include <gtest/gtest.h>

#include <random>

namespace memtide::ui {
namespace {

using namespace std::chrono_literals;

TEST(Viewport, ShowsAllOfAGrowingCaptureUntilItIsZoomed) {
    Viewport port;
    port.set_extent({0s, 10s}, 0);
    port.set_extent({0s, 20s}, 0);
    EXPECT_EQ(port.view(), (TimeRange{0s, 20s}));
    port.zoom(20s, 0.25);
    port.set_extent({0s, 30s}, 0);
    EXPECT_EQ(port.view(), (TimeRange{25s, 30s}));
    port.pan(-1);
    port.set_extent({0s, 40s}, 0);
    EXPECT_EQ(port.view(), (TimeRange{20s, 25s}));
    EXPECT_FALSE(port.follows());
}

TEST(Viewport, GoingBackToAllShowsWhatHasComeSince) {
    Viewport port;
    port.set_extent({0s, 10s}, 0);
    port.remember();
    port.show({1s, 2s});
    port.set_extent({0s, 50s}, 0);
    port.go(false);
    EXPECT_EQ(port.view(), (TimeRange{0s, 50s}));
    port.go(true);
    EXPECT_EQ(port.view(), (TimeRange{1s, 2s}));
    EXPECT_FALSE(port.can_go(true));
}

TEST(Viewport, NeverLeavesTheData) {
    std::mt19937 random(4);
    std::uniform_real_distribution<double> any(-3, 3);
    Viewport port;
    port.set_extent({-5s, 100s}, 0);
    for (int round = 0; round < 2000; ++round) {
        round % 2 == 0 ? port.pan(any(random)) : port.zoom(port.view().from, std::exp(2 * any(random)));
        ASSERT_GE(port.view().from, -5s);
        ASSERT_LE(port.view().to, 100s);
        ASSERT_GT(port.view().length(), 0s);
    }
}

}  // namespace
}  // namespace memtide::ui
