#include <gmock/gmock.h>

#include "analysis/describe.hpp"
#include "analysis/report.hpp"
#include "store/capture_writer.hpp"
#include "support/errors.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class SitesTest : public testing::Test {
protected:
    void SetUp() override {
        store::CaptureWriter writer(path, {});
        const auto stack = [&](std::initializer_list<Frame> frames) {
            std::vector<FrameId> ids;
            for (const Frame& frame : frames) {
                ids.push_back(writer.stacks().add_frame(frame));
            }
            return writer.stacks().add_stack(ids, Domain::Heap);
        };
        const auto own = [](const char* function, const char* file, int line) {
            return Frame{function, file, line, "", Language::Python, Origin::User};
        };
        const Frame new_frame{.function = "operator new", .library = "/lib/libstdc++.so", .origin = Origin::Allocator};
        const Frame tensor{.function = "alloc_cpu", .library = "/lib/libc10.so"};
        const Frame parser{"loads", "/env/site-packages/yaml/parser.py", 5, "", Language::Python};
        const StackId leak = stack({new_frame, tensor, own("forward", "/a.py", 18), own("main", "/a.py", 40)});
        const StackId same_line = stack({parser, own("forward", "/a.py", 18)});
        const StackId next_line = stack({tensor, own("forward", "/a.py", 19)});
        const StackId spike = stack({own("evaluate", "/b.py", 7)});
        const StackId nobodys = stack({new_frame, tensor});
        writer.stacks().add_source("/a.py", std::array{SourceLine{18, "y = self.gru(x)"}});

        writer.put_image({.id = {1}, .pid = {10}, .probed = true});
        writer.put_image({.id = {2}, .pid = {11}, .ended = 2500ms, .probed = true});
        writer.add_snapshot({0s});
        writer.add_snapshot({1s, {}, {{{1}, leak, {100, 1}, {100, 1}}, {{1}, nobodys, {5000, 1}, {5000, 1}}}});
        writer.add_snapshot({2s, {}, {{{2}, spike, {9000, 1}, {9000, 1}}, {{1}, next_line, {30, 1}, {70'000, 9}}}});
        writer.add_snapshot(
            {3s,
             {},
             {{{2}, spike, {-9000, -1}}, {{1}, leak, {400, 4, 9}, {400, 4}}, {{1}, same_line, {50, 1, 16}, {50, 1}}}});
        writer.finish(4s, {});
    }

    Report report(const ReportRequest& request) const { return make_report(store::CaptureReader(path), request); }

    /// Each row's place and the size that it is sorted by.
    std::vector<std::pair<std::string, std::int64_t>> rows(const ReportRequest& request) const {
        const Report made = report(request);
        std::vector<std::pair<std::string, std::int64_t>> found;

        for (const Site& site : made.table.sites) {
            found.emplace_back(describe(site.place), site.sizes.by(made.query.sort_by).count);
        }
        return found;
    }

    test::TemporaryFolder folder;
    std::filesystem::path path = folder / "run.memtide";
};

TEST_F(SitesTest, ALineAddsUpItsStacksAndTheirVariances) {
    const Report made = report({.from = 1s, .to = 3500ms});
    const Site& top = made.table.sites.at(0);
    EXPECT_EQ(top.source, "y = self.gru(x)");
    EXPECT_EQ(top.sizes.live, Bytes{550});
    EXPECT_EQ(top.sizes.growth, Bytes{450});
    EXPECT_EQ(top.sizes.error, Bytes{5 * kib});
    EXPECT_EQ(top.sizes.blocks, 6);
    EXPECT_EQ(frames_of(store::CaptureReader(path), top.heaviest).size(), 4U);
    EXPECT_EQ(made.query.range, (TimeRange{1s, 3500ms}));
}

TEST_F(SitesTest, EachGrouping) {
    const auto grouped = [&](GroupBy group_by) { return rows({.from = 1s, .to = 3s, .group_by = group_by, .top = 3}); };
    const auto unowned = Pair("/lib/libc10.so in alloc_cpu", 0);
    EXPECT_THAT(grouped(GroupBy::Line),
                ElementsAre(Pair("/a.py:18 in forward", 450), Pair("/a.py:19 in forward", 30), unowned));
    EXPECT_THAT(grouped(GroupBy::Function), ElementsAre(Pair("/a.py in forward", 480), unowned));
    EXPECT_THAT(grouped(GroupBy::File), ElementsAre(Pair("/a.py", 480), Pair("/lib/libc10.so", 0)));
    EXPECT_THAT(grouped(GroupBy::Library), ElementsAre(Pair("/lib/libc10.so", 430), Pair("yaml (Python)", 50)));
    EXPECT_THAT(grouped(GroupBy::Stack), ElementsAre(Pair("/a.py:18 in forward", 400), Pair("/a.py:18 in forward", 50),
                                                     Pair("/a.py:19 in forward", 30)));
}

TEST_F(SitesTest, EachOrder) {
    const auto first = [&](SortBy order) { return rows({.from = 1s, .to = 3s, .sort_by = order}).at(0); };
    EXPECT_THAT(first(SortBy::Live), Pair("/lib/libc10.so in alloc_cpu", 5000));
    EXPECT_THAT(first(SortBy::Peak), Pair("/b.py:7 in evaluate", 9000));
    EXPECT_THAT(first(SortBy::Allocated), Pair("/a.py:19 in forward", 70'000));
}

TEST_F(SitesTest, MomentsAndProcesses) {
    EXPECT_THAT(rows({.at_peak = true, .top = 1}), ElementsAre(Pair("/b.py:7 in evaluate", 9000)));
    EXPECT_THAT(rows({.from = 2200ms, .to = 2200ms, .pids = {Pid{11}}}),
                ElementsAre(Pair("/b.py:7 in evaluate", 9000)));
    EXPECT_THAT(rows({.from = 3s, .to = 3s, .pids = {Pid{11}}}), ElementsAre());
    EXPECT_THAT(test::error_of([&] { report({.pids = {Pid{12}}}); }), HasSubstr("no process"));
    EXPECT_THAT(test::error_of([&] { report({.from = 5s}); }), HasSubstr("past the end"));
    EXPECT_THAT(test::error_of([&] { report({.from = 2s, .to = 1s}); }), HasSubstr("ends before it starts"));
}

}  // namespace
}  // namespace memtide::analysis
