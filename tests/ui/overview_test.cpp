#include <gtest/gtest.h>

#include "store/write/capture_writer.hpp"
#include "support/temporary_folder.hpp"
#include "ui/state/overview.hpp"

namespace memtide::ui {
namespace {

using namespace std::chrono_literals;

TEST(Overview, AnAxisOfVeryManyStepsKeepsItsEndsAndItsPauses) {
    constexpr std::int64_t steps = 250'000;
    constexpr std::int64_t last_before_pause = 100'003;
    const auto time_of = [](std::int64_t step) -> Time { return step * 10ms + (step > last_before_pause ? 5s : 0s); };
    const test::TemporaryFolder folder;
    {
        store::CaptureWriter writer(folder / "run.memtide", {});
        for (std::int64_t step = 1; step <= steps; ++step) {
            writer.add_step({time_of(step), step, step});
        }
        writer.finish(time_of(steps), {});
    }
    const analysis::Alignment axis = read_overview(store::CaptureReader(folder / "run.memtide")).steps.value();
    EXPECT_EQ(axis.extent().from, 1s);
    EXPECT_EQ(axis.extent().to, std::chrono::seconds(steps));
    for (const std::int64_t step : {std::int64_t{7}, last_before_pause, last_before_pause + 1, steps - 1}) {
        EXPECT_NEAR(to_seconds(axis.to_axis(time_of(step))), static_cast<double>(step), 0.001);
    }
}

}  // namespace
}  // namespace memtide::ui
