#include "model/text.hpp"

#include <gmock/gmock.h>

#include "model/quantities.hpp"
#include "support/errors.hpp"

namespace memtide {
namespace {

using namespace std::chrono_literals;

TEST(Text, ControlCharactersBecomeEscapes) {
    EXPECT_EQ(printable("a\x1b[2Jb\nc\x7f"), "a\\x1b[2Jb\\nc\\x7f");
    EXPECT_EQ(printable("\xC2\x9B"
                        "31m"),
              "\\x9b31m");
    EXPECT_EQ(printable("\x9B"), "\\x9b");
    EXPECT_EQ(printable(std::string{'\xE2', '\x80', '\xAE'}), "\\u202e");
    EXPECT_EQ(printable("данные 訓練.py"), "данные 訓練.py");
}

TEST(Text, BytesThatAreNotUtf8AreReadAsLatin1) {
    EXPECT_EQ(to_utf8("caf\xE9"), "café");
    EXPECT_EQ(to_utf8("\xC0\xAF"), "À¯");
    EXPECT_EQ(to_utf8("\xED\xA0\xA1"), "í\u00a0¡");
}

TEST(Text, ArgumentsAreQuotedForAShell) {
    EXPECT_EQ(shell_join(std::vector<std::string>{"python", "a b.py", "", "it's", "$HOME", "--n=1"}),
              R"(python 'a b.py' '' 'it'\''s' '$HOME' --n=1)");
}

TEST(Text, NoFormulaStartsAfterASemicolon) {
    EXPECT_EQ(inert_cell("a;=1+1;\"@b;"), "a;'=1+1;'\"@b;");
    EXPECT_EQ(inert_cell("for (; a; ++a)"), "for (; a; ++a)");
}

TEST(Text, ElidingNeverCutsACharacter) {
    EXPECT_EQ(elide("ééééé", 8), "éé…");
    EXPECT_EQ(elide("short", 5), "short");
}

TEST(Text, APartSplitsItsTextWhereItLiesAndNotAtAnEarlierTwin) {
    constexpr std::string_view text = "step 12: 12 MB";
    EXPECT_EQ(text_before(text, text.substr(9, 2)), "step 12: ");
    EXPECT_EQ(text_after(text, text.substr(9, 2)), " MB");
}

TEST(Quantities, SizesHaveBinaryUnitsAndThreeDigits) {
    EXPECT_EQ(format_bytes({0}), "0 B");
    EXPECT_EQ(format_bytes({1023}), "1023 B");
    EXPECT_EQ(format_bytes({mib - 1}), "1.00 MiB");
    EXPECT_EQ(format_bytes({412 * mib}), "412 MiB");
    EXPECT_EQ(format_growth({3 * gib / 2}), "+1.50 GiB");
    EXPECT_EQ(format_growth({-12 * kib}), "-12.0 KiB");
    EXPECT_EQ(format_count(-1'234'567), "-1,234,567");
    EXPECT_EQ(format_count(-123), "-123");
    EXPECT_EQ(format_time(7390s), "2:03:10");
}

TEST(Quantities, TimesAreReadAsPeopleWriteThem) {
    EXPECT_EQ(parse_time("90"), 90s);
    EXPECT_EQ(parse_time("1.5s"), 1500ms);
    EXPECT_EQ(parse_time(" 2.90 s "), 2900ms);
    EXPECT_EQ(parse_time("250ms"), 250ms);
    EXPECT_EQ(parse_time("2min"), 2min);
    EXPECT_EQ(parse_time("1h30m"), 90min);
    EXPECT_EQ(parse_time("1:30:00"), 90min);
    for (const char* bad :
         {"", "s", "-1", "1:75", "1:2:3:4", "nan", "inf", "1e400", "5 parsecs", "1h30", "99999999999h"}) {
        EXPECT_THAT(test::error_of([&] { parse_time(bad); }), testing::HasSubstr("is not a time")) << bad;
    }
}

}  // namespace
}  // namespace memtide
