#include <gmock/gmock.h>

#include <random>
#include <set>

#include "record/loops/loop_log.hpp"
#include "record/loops/loop_statements.hpp"
#include "record/loops/phase_log.hpp"
#include "support/kept_messages.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::record {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<LoopStatement> loops_written_in(std::string_view source) {
    const auto lines = system::split(source, '\n');
    return loops_in(PythonSource(std::vector<std::string>(lines.begin(), lines.end())));
}

TEST(LoopStatements, AnIteratorLiesAboveWhatTheBlocksAroundItKeep) {
    const auto loops = loops_written_in(R"(for epoch in range(3):
    with a(1, 2) as b, c:
        while True:
            for i, x in enumerate(train_loader):
                def inner():
                    for y in x: pass
    try:
        pass
    except Error:
        for z in x:
            pass
done()
)");
    ASSERT_EQ(loops.size(), 5U);
    EXPECT_EQ(std::tuple(loops[0].unit, loops[0].last_line), std::tuple("epoch", 11));
    EXPECT_FALSE(loops[1].iterator_depth);
    EXPECT_EQ(std::tuple(loops[2].iterator_depth->fors, loops[2].iterator_depth->with_items), std::tuple(1, 2));
    EXPECT_EQ(std::tuple(loops[2].unit, loops[2].hinted_unit), std::tuple("", "step"));
    EXPECT_EQ(std::tuple(loops[3].iterator_depth->fors, loops[3].function_line), std::tuple(0, 5));
    EXPECT_FALSE(loops[4].iterator_depth);
}

TEST(LoopStatements, ACounterRisesByOneInEveryPass) {
    const auto counter_of = [](const std::string& body) { return loops_written_in("while go:\n" + body)[0].counter; };
    EXPECT_THAT(counter_of("  seen += 32\n  if bad:\n    errors += 1\n  text = 'n += 1'"), IsEmpty());
    EXPECT_THAT(counter_of("  for x in y:\n    n += 1"), IsEmpty());
    EXPECT_THAT(counter_of("  n += 1\n  with lock:\n    self.step = self.step + 1"), ElementsAre("self", "step"));
    EXPECT_THAT(counter_of("  bar.update()"), ElementsAre("bar", "n"));
    EXPECT_THAT(counter_of("  bar.update(32)"), IsEmpty());
}

/// Looks at two nested loops at uneven times, and returns the inner one's last count, if it has any.
std::optional<std::int64_t> count_inner(std::int64_t batches, Time per_batch, Time length, unsigned seed) {
    test::KeptMessages kept;
    LoopLog log(ImageId{1}, kept);
    std::mt19937 random(seed);
    for (Time since{}, now = 60ms; now < length; since = std::exchange(now, now + 50ms + 1ms * (random() % 80))) {
        const std::int64_t begun = now / per_batch;
        const std::vector<LoopReading> readings{
            {{"f", "f.py", 1, 9}, pyheap::Position{begun / batches + 1}, true},
            {{"f", "f.py", 2, 9}, pyheap::Position{begun % batches + 1, batches - begun % batches - 1}, true}};
        log.add(readings, since, now);
    }
    log.finish();
    std::optional<std::int64_t> count;
    for (const LoopCount& each : kept.all<LoopCount>()) {
        count = each.loop == 2 ? std::optional(each.count) : count;
    }
    std::vector<Loop> loops = kept.all<Loop>();
    std::erase_if(loops, [](const Loop& loop) { return loop.number != 2; });
    return loops.back().is_counted ? count : std::nullopt;
}

TEST(LoopLog, ALoopIsCountedRightOrNotAtAll) {
    for (unsigned seed = 1; seed <= 300; ++seed) {
        std::mt19937 random(seed);
        const std::int64_t batches = std::int64_t{1} << (random() % 12);
        const Time run = 5ms * (1 + random() % 400);
        const Time per_batch = std::max(run / batches, Time{1});
        const auto count = count_inner(batches, per_batch, 30s, seed);
        EXPECT_TRUE(count || run < 600ms || batches < 8) << seed;
        if (count) {
            EXPECT_NEAR(*count, 30s / per_batch, 30s / per_batch / 8.0) << seed;
        }
    }
}

std::vector<std::string> phase_names_of(const std::vector<ActiveFrame>& frames) {
    std::vector<std::string> names;
    std::ranges::transform(phases_of(frames), std::back_inserter(names), &Phase::name);
    return names;
}

TEST(Phases, AreTheCallsAtTheTopAndBeneathTheOutermostLoop) {
    const ActiveFrame script{"<module>", "/job.py", true};
    const ActiveFrame import{"_find_and_load", "<frozen importlib._bootstrap>"};
    EXPECT_THAT(phase_names_of({script, import, {"<module>", "/mine.py", true}}), ElementsAre("imports"));
    EXPECT_THAT(
        phase_names_of({script, {"main", "/job.py", true}, {"load", "/job.py", true}, {"parse", "/job.py", true}}),
        ElementsAre("load"));
    EXPECT_THAT(
        phase_names_of({script, {"fit", "/job.py", true, {7}}, {"test", "/job.py", true, {2}}, {"f", "/job.py", true}}),
        ElementsAre("fit", "test"));
    EXPECT_THAT(phase_names_of({{"<module>", "/job.py", true, {3, 5}}, {"f", "/job.py", true}}),
                ElementsAre("loop at job.py:3", "loop at job.py:5"));
    EXPECT_THAT(phase_names_of({script,
                                {"Flask.dispatch_request", "/x/flask/app.py"},
                                {"make.<locals>.upload", "/job.py", true},
                                {"load", "/x/torch/serialization.py"}}),
                ElementsAre("upload"));
}

TEST(PhaseLog, ACallThatEachStepMakesIsAPhaseOnlyIfOneCallLasts) {
    for (const std::int64_t looks_per_step : {1, 5}) {
        test::KeptMessages kept;
        PhaseLog log(ImageId{1}, kept);
        for (std::int64_t look = 0; look < 20; ++look) {
            log.add({{{{}, pyheap::Position{look / looks_per_step}}}, {{Phase::Kind::CallInLoop, "forward"}}},
                    100ms * look, 100ms * (look + 1));
        }
        log.finish();
        std::set<Time> starts;
        std::ranges::transform(kept.all<FoundPhase>(), std::inserter(starts, starts.end()), &FoundPhase::from);
        EXPECT_EQ(starts.size(), looks_per_step == 1 ? 0U : 4U);
    }
}

}  // namespace
}  // namespace memtide::record
