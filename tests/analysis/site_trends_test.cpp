#include "analysis/detectors/sites.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "store/write/capture_writer.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

/// In MiB, of one line that keeps so many at each second. It also has a brief batch of 3 MiB every half second, and
/// the range ends in one.
double growth_beneath_batches(const std::function<double(double)>& kept_at) {
    const test::TemporaryFolder folder;
    const auto path = folder / "run.memtide";
    {
        store::CaptureWriter writer(path, {});
        const FrameId frame = writer.stacks().add_frame({"load", "/job.py", 7, "", Language::Python, Origin::User});
        const StackId stack = writer.stacks().add_stack(std::array{frame}, Domain::Python);
        writer.put_image({.id = {1}, .pid = {10}, .probed = true});
        std::int64_t before = 0;
        for (Time time{}; time <= 9s; time += 50ms) {
            const std::int64_t live = std::llround((kept_at(to_seconds(time)) + (time % 500ms == 0s ? 3 : 0)) * mib);
            writer.add_snapshot({time, {}, {{{1}, stack, {live - std::exchange(before, live), 1}}}});
        }
        writer.finish(9s, {});
    }
    const store::CaptureReader capture(path);
    const Scope scope(capture);
    const JudgedSites trends = judge_sites(DetectorContext(scope, {100ms, 8s}, {}));
    return trends.growing.empty() ? 0 : trends.growing.front().trend.growth / mib;
}

TEST(SiteTrends, ASpikeAtTheEndIsNotTheNextLeapOfATableThatDoubles) {
    const auto two_leaps = [](double second) { return (second > 3.7 ? 0.5 : 0) + (second > 5.5 ? 1.25 : 0); };
    EXPECT_LE(growth_beneath_batches(two_leaps), 1.75);
}

TEST(SiteTrends, ALeakBeneathSpikesHasItsOwnSize) {
    EXPECT_NEAR(growth_beneath_batches([](double second) { return 2 * second; }), 15.8, 1.2);
}

}  // namespace
}  // namespace memtide::analysis
