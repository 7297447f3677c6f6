#include "analysis/queries/suppressions.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "model/error.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::analysis {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

TEST(Suppressions, ARuleFollowsItsLineAndNoOther) {
    const Suppression rule = suppression_for({"load", "/old/data.py", 7}, "  cache[key] = a | b");
    EXPECT_TRUE(rule.matches({"load", "/new/data.py", 90}, "cache[key] = a | b"));
    EXPECT_TRUE(rule.matches({"load.<locals>.<listcomp>", "/old/data.py", 7}, "cache[key] = a | b"));
    EXPECT_FALSE(rule.matches({"save", "/old/data.py", 20}, "cache[key] = a | b"));
    EXPECT_FALSE(rule.matches({"load", "/old/data.py", 7}, "other = 1"));
    EXPECT_FALSE(rule.matches({"load", "/old/metadata.py", 7}, "cache[key] = a | b"));
    EXPECT_TRUE(Suppression{"libcuda.so"}.matches({.function = "any", .library = "/lib/libcuda.so"}, ""));
}

TEST(Suppressions, OddNamesSurviveTheFileAndCommentsSurviveEditing) {
    const test::TemporaryFolder folder;
    const auto path = folder.write("rules", "# mine\n");
    const Suppression odd = suppression_for({"", "/x/#a\nb.py", 3}, "x = y | z");
    const Suppression plain = suppression_for({"f", "/x/c.py", 4}, "");
    add_suppression(path, odd);
    add_suppression(path, plain);
    EXPECT_THAT(read_suppressions(path), ElementsAre(odd, plain));
    remove_suppression(path, odd);
    std::ifstream file(path);
    EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), "# mine\n/x/c.py:4 | f\n");
}

TEST(Suppressions, AFileFromAnotherEditorReadsTheSameOrIsRefused) {
    const test::TemporaryFolder folder;
    for (const char* text : {"a.py:3 | f\nb.py\n",
                             "\xEF\xBB\xBF"
                             "a.py:3 | f\r\n\r\n  b.py  ",
                             "a.py:3 | f\rb.py\r"}) {
        EXPECT_THAT(read_suppressions(folder.write("rules", text)),
                    ElementsAre(Suppression{"a.py", 3, "f"}, Suppression{"b.py"}));
    }
    EXPECT_THROW(read_suppressions(folder.write("rules", "\xFF\xFEx\0"s)), Error);
    EXPECT_TRUE(read_suppressions(folder / "missing").empty());
}

}  // namespace
}  // namespace memtide::analysis
