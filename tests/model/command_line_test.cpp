#include "model/command_line.hpp"

#include <gmock/gmock.h>

#include <random>

#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide {
namespace {

using testing::ElementsAre;

TEST(ShellSplit, UnderstandsQuotesAndBackslashes) {
    const CommandLine line = shell_split(R"( python  'a b'"c \"d\" \e" f\ g '' '$HOME;*')");
    EXPECT_THAT(line.words, ElementsAre("python", R"(a bc "d" \e)", "f g", "", "$HOME;*"));
    EXPECT_FALSE(line.needs_shell);
}

TEST(ShellSplit, KnowsWhatOnlyAShellCanDo) {
    for (const char* line : {"a | b", "a > log", "a $HOME", "a \"$HOME\"", "a *.py", "a && b", "a `b`", "a ~/b"}) {
        EXPECT_TRUE(shell_split(line).needs_shell) << line;
    }
    EXPECT_THROW(shell_split("a 'b"), Error);
    EXPECT_THROW(shell_split("a \"b"), Error);
}

TEST(ShellSplit, UndoesShellJoin) {
    constexpr std::string_view letters = "ab '\"\\$*;#~=-";
    std::mt19937 random(11);
    for (int round = 0; round < 2000; ++round) {
        std::vector<std::string> words(1 + random() % 3);
        for (std::string& word : words) {
            word.resize(random() % 6);
            std::ranges::generate(word, [&] { return letters[random() % letters.size()]; });
        }
        const CommandLine line = shell_split(shell_join(words));
        ASSERT_EQ(line.words, words);
        ASSERT_FALSE(line.needs_shell) << shell_join(words);
    }
}

}  // namespace
}  // namespace memtide
