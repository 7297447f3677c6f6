#include <gmock/gmock.h>

#include "analysis/compare/alignment.hpp"
#include "analysis/compare/code_match.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct Line {
    std::string file;
    std::string function;
    int number = 0;
    std::string text;
};

/// For each earlier line, the index of the later one that it is taken for, or -1.
std::vector<int> partners(const std::vector<Line>& before, const std::vector<Line>& after) {
    const auto code_of = [](const std::vector<Line>& lines) {
        Code code;
        for (const Line& line : lines) {
            const Origin origin = line.file.find("-packages/") == std::string::npos ? Origin::User : Origin::Installed;
            code.frames.push_back({line.function, line.file, line.number, "", Language::Python, origin});
            code.sources.push_back(line.text);
        }
        return code;
    };
    const CodeMatch match = match_code(code_of(before), code_of(after));
    std::vector<int> found;
    for (const CodeKey& key : match.before) {
        const auto same = std::ranges::find(match.after, key);
        found.push_back(same == match.after.end() ? -1 : static_cast<int>(same - match.after.begin()));
    }
    return found;
}

TEST(CodeMatch, ALineIsKnownByItsTextAndNotByItsNumber) {
    EXPECT_THAT(partners({{"/a/t.py", "f", 10, "x = load()"}, {"/a/t.py", "f", 11, "y = fit(x)"}},
                         {{"/b/t.py", "f", 10, "seed(0)"},
                          {"/b/t.py", "f", 11, "  x = load()"},
                          {"/b/t.py", "f", 12, "y = fit(x)"}}),
                ElementsAre(1, 2));
}

TEST(CodeMatch, AnEditedLineIsFoundAndAReplacedOneIsNot) {
    const Line anchor{"/t.py", "f", 5, "x = load()"};
    EXPECT_THAT(
        partners({anchor, {"/t.py", "f", 6, "losses.append(loss)"}, {"/t.py", "f", 7, "plot(history)"}},
                 {anchor, {"/t.py", "f", 6, "losses.append(loss.item())"}, {"/t.py", "f", 7, "model.save(out)"}}),
        ElementsAre(0, 1, -1));
}

TEST(CodeMatch, EqualLinesFollowTheirNeighbours) {
    EXPECT_THAT(
        partners({{"/t.py", "f", 9, "start()"}, {"/t.py", "f", 10, "x = g(x)"}, {"/t.py", "f", 20, "x = g(x)"}},
                 {{"/t.py", "f", 19, "start()"}, {"/t.py", "f", 20, "x = g(x)"}, {"/t.py", "f", 30, "x = g(x)"}}),
        ElementsAre(0, 1, 2));
}

TEST(CodeMatch, APackageIsTheSameInAnotherEnvironmentAndRelease) {
    const std::string old = "/venv/lib/python3.9/site-packages/";
    const std::string fresh = "/usr/lib/python3/dist-packages/";
    EXPECT_THAT(partners({{old + "torch/utils.py", "pack", 40}, {old + "yaml/utils.py", "pack", 40}},
                         {{fresh + "numpy/utils.py", "pack", 40}, {fresh + "torch/utils.py", "pack", 77}}),
                ElementsAre(1, -1));
}

TEST(CodeMatch, FilesOfOneNameStayApartAndARenamedOneIsFound) {
    EXPECT_THAT(partners({{"/a/data/io.py", "f", 1, "read()"},
                          {"/a/model/io.py", "f", 1, "read()"},
                          {"/a/v1.py", "main", 3, "go()"}},
                         {{"/b/model/io.py", "f", 1, "read()"},
                          {"/b/data/io.py", "f", 1, "read()"},
                          {"/b/v2.py", "main", 8, "go()"}}),
                ElementsAre(1, 0, 2));
}

TEST(Alignment, StepsOfUnequalLengthLieEvenly) {
    const std::vector<Step> steps{{10s, 1}, {11s, 2}, {15s, 3}, {16s, 4}, {17s, 5}};
    const Alignment aligned = Alignment::by_steps(steps).value();
    EXPECT_EQ(aligned.to_axis(Time{13s}), 2500ms);
    EXPECT_EQ(aligned.to_time(2500ms), 13s);
    EXPECT_EQ(aligned.to_time(100s), 17s);
    EXPECT_EQ(aligned.to_axis(Series{{1s, 5}, {15s, 7}}), (Series{{3s, 7}}));
    EXPECT_FALSE(Alignment::by_steps({}));
}

TEST(Alignment, MarksAreSharedByTheirFirstOccurrence) {
    const std::vector<Mark> before{{1s, {}, "only here"}, {2s, {}, "eval"}, {3s, {}, "eval"}};
    const std::vector<Mark> after{{7s, {}, "eval"}, {8s, {}, "eval"}};
    const std::vector<SharedMark> shared = shared_marks(before, after);
    ASSERT_EQ(shared.size(), 1U);
    EXPECT_EQ(Alignment::shifted(10s, shared[0].before).to_axis(Time{1s}), -1s);
    EXPECT_EQ(shared[0].after, 7s);
}

}  // namespace
}  // namespace memtide::analysis
