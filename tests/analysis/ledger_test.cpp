#include "analysis/queries/ledger.hpp"

#include <gtest/gtest.h>

#include "store/write/capture_writer.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

/// 100 MiB of live blocks, and 200 MiB more that are there at both surveys and are freed at 1.5 s. Their pages go a
/// moment later, or never.
Balance balance_as_a_block_is_freed(bool unmapped) {
    const test::TemporaryFolder folder;
    const auto path = folder.path() / "run.memtide";
    {
        store::CaptureWriter writer(path, {.command = "job"});
        writer.put_image({.id = {1}, .pid = {100}, .probed = true});
        const FrameId frame = writer.stacks().add_frame({"main", "/job.py", 1, "", Language::Python, Origin::User});
        const StackId stack = writer.stacks().add_stack(std::array{frame}, Domain::Heap);
        for (Time time = 1s; time <= 2s; time += 100ms) {
            const std::int64_t change = time == 1s ? 300 : time == 1500ms ? -200 : time == 2s ? 200 : 0;
            writer.add_snapshot({.time = time, .changes = {{ImageId{1}, stack, {change * mib}}}});
            Sample poll{Family::Tree, {}, time + 3us};
            poll.set(Metric::TreeFootprint, (unmapped && time > 1500ms && time < 2s ? 100 : 300) * mib);
            writer.add_sample(poll);
            if (time == 1s || time == 2s) {
                Sample survey{Family::Ledger, {}, time};
                for (const Category category : host_categories) {
                    survey.set(metric_of(category), category == Category::NativeHeap ? 300 * mib : 0);
                }
                survey.set(Metric::Footprint, 300 * mib);
                writer.add_sample(survey);
            }
        }
        writer.finish(2100ms, {.code = 0});
    }
    const store::CaptureReader capture(path);
    return balance_at(Scope(capture, {}), 1500ms);
}

TEST(Balance, ABlockThatIsBeingUnmappedIsNoFreeMemory) {
    const Balance balance = balance_as_a_block_is_freed(true);
    EXPECT_EQ(balance.categories[Category::NativeHeap], Bytes{100 * mib});
    EXPECT_EQ(balance.categories[Category::AllocatorFree], Bytes{});
}

TEST(Balance, OneThatTheAllocatorKeepsIs) {
    const Balance balance = balance_as_a_block_is_freed(false);
    EXPECT_EQ(balance.categories[Category::NativeHeap], Bytes{100 * mib});
    EXPECT_EQ(balance.categories[Category::AllocatorFree], Bytes{200 * mib});
}

}  // namespace
}  // namespace memtide::analysis
