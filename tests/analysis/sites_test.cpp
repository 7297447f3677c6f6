#include <gmock/gmock.h>

#include "analysis/queries/call_tree.hpp"
#include "analysis/queries/describe.hpp"
#include "analysis/queries/history.hpp"
#include "analysis/queries/neighbours.hpp"
#include "analysis/report.hpp"
#include "store/write/capture_writer.hpp"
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

TEST_F(SitesTest, ATreeAddsUpFromEitherEndAndFoldsLibraries) {
    const store::CaptureReader capture(path);
    const auto outline = [&](CallTreeShape shape) {
        const CallTree tree = call_tree(Scope(capture), {.range = {3s, 3s}, .sort_by = SortBy::Live}, shape, true);
        const std::function<std::string(const CallNode&)> text_of = [&](const CallNode& node) {
            std::string text;
            for (const std::size_t child : node.children) {
                const CallNode& below = tree.nodes[child];
                text += tree.labels[below.label].frame.function + ' ' + std::to_string(below.total.after.bytes) + '(' +
                        text_of(below) + ')';
            }
            return text;
        };
        return text_of(tree.nodes.front());
    };
    EXPECT_EQ(outline({}),
              "libc10 5000()main 500(forward 500(libc10 500()))forward 50(yaml 50())forward 30(libc10 30())");
    EXPECT_EQ(outline({.bottom_up = true}), "libc10 5530(forward 500(main 500())forward 30())yaml 50(forward 50())");
    EXPECT_THAT(outline({.fold = false}), HasSubstr("alloc_cpu 5000(operator new 5000())"));
}

TEST_F(SitesTest, AFunctionKnowsItsNeighboursAndALineItsHistory) {
    const store::CaptureReader capture(path);
    const Scope scope(capture);
    const SiteQuery query{.range = {0s, 3s}};
    const Site line = top_sites(scope, query).sites.at(1);
    const FrameId frame = capture.stacks().at(index_of(line.heaviest)).site;
    const Neighbours around = neighbours_of(scope, query, frame);
    EXPECT_EQ(around.total.after.bytes, 580);
    ASSERT_EQ(around.callers.size(), 1U);
    EXPECT_EQ(around.callers[0].tally.after.bytes, 500);
    ASSERT_EQ(around.callees.size(), 2U);
    EXPECT_EQ(around.callees[0].tally.after.bytes, 530);
    EXPECT_THAT(annotate_source(scope, query, frame).sizes,
                ElementsAre(Pair(18, Bytes{550}), Pair(19, Bytes{30}), Pair(40, Bytes{500})));
    const Series history = live_histories(scope, std::array{line.stacks}, query.range).front();
    EXPECT_EQ(point_at(history, 2s)->value, 100);
    EXPECT_EQ(point_at(history, 3s)->value, 550);
}

TEST_F(SitesTest, AFilterLooksAtEveryFrameAndAtTheSource) {
    const auto found = [&](const char* text) { return rows({.from = 0s, .to = 3s, .filter = {.text = text}}); };
    EXPECT_THAT(found("YAML"), ElementsAre(Pair("/a.py:18 in forward", 50)));
    EXPECT_THAT(found("self.gru"), ElementsAre(Pair("/a.py:18 in forward", 550)));
}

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
