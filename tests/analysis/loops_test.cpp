#include "analysis/queries/loops.hpp"

#include <gtest/gtest.h>

#include "store/write/capture_writer.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

/// The passes until second 6 of a loop that makes ten a second. It is looked at each second, and first seen in the
/// third.
double passes_of_loop_first_seen_at(std::int64_t count) {
    const test::TemporaryFolder folder;
    const auto path = folder / "run.memtide";
    {
        store::CaptureWriter writer(path, {});
        writer.put_image({.id = {1}, .pid = {10}});
        writer.put_loop({{"train", "/job.py", 5, 7, "step"}, {1}, 1, 0, true, 2500ms, 8s, 6000});
        for (Time time = 3s; time <= 8s; time += 1s, count += 10) {
            writer.add_loop_count({{1}, 1, time, count, count - 1});
        }
        writer.finish(8s, {});
    }
    const store::CaptureReader capture(path);
    const Loops loops(capture);
    return loops.passes_in(loops.all().at(0), {0s, 6s});
}

TEST(LoopPasses, ThoseBeforeTheFirstLookAreCounted) {
    EXPECT_DOUBLE_EQ(passes_of_loop_first_seen_at(8), 38);
}

TEST(LoopPasses, ThoseOfAResumedLoopsEarlierRunAreNot) {
    EXPECT_DOUBLE_EQ(passes_of_loop_first_seen_at(5000), 40);
}

}  // namespace
}  // namespace memtide::analysis
