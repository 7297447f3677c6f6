#include <gmock/gmock.h>

#include "record/progress/progress_log.hpp"
#include "support/kept_messages.hpp"

namespace memtide::record {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class ProgressTest : public testing::Test {
protected:
    /// Each piece comes `pause` after the last.
    void read(const char* step, const char* mark, std::initializer_list<std::string> pieces, Time pause = 100ms) {
        const auto pattern = [](const char* text) {
            return text != nullptr ? std::optional(Pattern("--step", text)) : std::nullopt;
        };
        ProgressLog log({pattern(step), pattern(mark)}, kept_);
        LineSplitter splitter;
        Time now{};
        for (const std::string& piece : pieces) {
            log.read(splitter.add(piece, now += pause));
        }
        log.finish();
    }

    std::vector<std::int64_t> counts() const {
        std::vector<std::int64_t> counts;
        for (const Step& step : kept_.all<Step>()) {
            counts.push_back(step.count);
        }
        return counts;
    }

    test::KeptMessages kept_;
};

TEST_F(ProgressTest, ColoursAndSplitWritesDoNotHideALine) {
    read(R"(^step (\d+)$)", nullptr, {"\x1b[1;3", "2mst\x1b]0;title\a", "ep 7\x1b[0m\r", "\nstep 8\n"});
    EXPECT_THAT(kept_.all<Step>(), ElementsAre(Field(&Step::number, 7), Field(&Step::number, 8)));
}

TEST_F(ProgressTest, ARedrawnBarIsOneStepAndOneMarkAtTheTimeItWasDrawn) {
    read(R"((\d+)/9)", R"(epoch \d)",
         {"\repoch 1 0/9", "\repoch 1 0/9", "\repoch 1 4/9", "\repoch 1 9/9\n", "\repoch 2 0/9\n"});
    EXPECT_THAT(counts(), ElementsAre(1, 5, 10, 15));
    EXPECT_EQ(kept_.all<Step>()[1].time, 300ms);
    EXPECT_THAT(kept_.all<Mark>(), ElementsAre(Field(&Mark::label, "epoch 1"), Field(&Mark::label, "epoch 2")));
}

TEST_F(ProgressTest, NumbersMaySkipRestartOrComeFromSeveralRanks) {
    read(R"(step (?P<number>[\d,]+))", nullptr,
         {"step 500\n", "step 1,000\n", "step 1,000\n", "step 1,500\n", "step 1,000\n", "step 500\n", "step 1,000\n"});
    EXPECT_THAT(counts(), ElementsAre(1, 501, 1001, 1501, 2001));
}

TEST_F(ProgressTest, AnEpochMayLogOnlyTwoNumbers) {
    read(R"(step (\d+))", nullptr, {"step 100\n", "step 200\n", "step 100\n", "step 200\n"});
    EXPECT_THAT(counts(), ElementsAre(1, 101, 201, 301));
}

TEST_F(ProgressTest, WithoutANumberEachLineCounts) {
    read(R"(loss=([\d.]+))", nullptr, {"loss=0.5\n", "other\n", "loss=0.5\nloss=0.25\n"});
    EXPECT_THAT(counts(), ElementsAre(1, 3));
    EXPECT_THAT(kept_.all<Notice>(), ElementsAre());
}

TEST_F(ProgressTest, BurstsAreLateAndExplained) {
    read("step", nullptr, {"step\nstep\nstep\nstep\nst", "ep\nstep\nstep\nstep\n"}, 2s);
    EXPECT_THAT(kept_.all<Step>(), testing::Each(Field(&Step::late, true)));
    EXPECT_EQ(counts().back(), 8);
    EXPECT_THAT(kept_.all<Notice>(), ElementsAre(Field(&Notice::text, HasSubstr("PYTHONUNBUFFERED"))));
}

TEST_F(ProgressTest, ARunawayPatternIsGivenUp) {
    read("^(a+)+$", "done", {std::string(3000, 'a') + "b\n", "done\n"});
    EXPECT_THAT(kept_.all<Notice>(), ElementsAre(Field(&Notice::text, HasSubstr("took too long"))));
    EXPECT_EQ(kept_.all<Mark>().size(), 1U);
}

}  // namespace
}  // namespace memtide::record
