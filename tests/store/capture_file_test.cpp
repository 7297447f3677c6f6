#include "store/capture_file.hpp"

#include <gmock/gmock.h>

#include "store/capture_reader.hpp"
#include "store/capture_writer.hpp"
#include "support/errors.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::store {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::string content_of(const std::filesystem::path& path) {
    std::ostringstream content;
    content << std::ifstream(path, std::ios::binary).rdbuf();
    return content.str();
}

class CaptureFileTest : public testing::Test {
protected:
    test::TemporaryFolder folder;
    /// Would be a URI with parameters, if it were not escaped.
    std::filesystem::path path = folder / "file:рун 1%20?mode=memory#.memtide";
    CaptureWriter writer{path, {.command = "job"}};
};

TEST_F(CaptureFileTest, ReadersSeeEachCommitAndNothingNewer) {
    writer.put_notice("a", "first");
    writer.commit(1s);
    writer.put_notice("b", "second");
    const CaptureReader reader(path);
    writer.commit(2s);
    EXPECT_THAT(reader.notices(), testing::ElementsAre("first"));
    EXPECT_FALSE(reader.run().complete);
    EXPECT_EQ(CaptureReader(path).run().duration, 2s);
}

TEST_F(CaptureFileTest, ACopyOfTheMainFileAloneHoldsTheLastCommit) {
    writer.put_notice("a", "kept");
    writer.commit(3s);
    const test::TemporaryFolder elsewhere;
    const auto copy = elsewhere.write("copy.memtide", content_of(path));
    EXPECT_THAT(CaptureReader(copy).notices(), testing::ElementsAre("kept"));
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(elsewhere.path()), {}), 1);
}

TEST_F(CaptureFileTest, AFinishedCaptureIsOnePlainFile) {
    writer.finish(5s, {.signal = 9, .oom = true});
    const RunInfo run = CaptureReader(path).run();
    EXPECT_TRUE(run.complete);
    EXPECT_EQ(run.exit.signal, 9);
    EXPECT_EQ(run.exit.code, std::nullopt);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST_F(CaptureFileTest, AnOlderFormatIsUpgradedInACopy) {
    writer.finish(1s, {});
    const std::string before = content_of(path);
    std::vector<Migration> steps(migrations().begin(), migrations().end());
    steps.push_back([](Database& database) { database.execute("ALTER TABLE run ADD COLUMN letters INTEGER"); });
    steps.push_back([](Database& database) { database.execute("UPDATE run SET letters = length(command)"); });

    const auto upgraded = open_capture(path, steps);
    EXPECT_EQ(upgraded->scalar("SELECT letters FROM run"), 3);
    EXPECT_EQ(upgraded->scalar("PRAGMA user_version"), std::ssize(steps));
    EXPECT_TRUE(content_of(path) == before);

    steps.push_back([](Database& database) { database.execute("UPDATE missing SET x = 1"); });
    EXPECT_THAT(test::error_of([&] { open_capture(path, steps); }), HasSubstr("no such table"));
    EXPECT_TRUE(content_of(path) == before);
}

TEST_F(CaptureFileTest, ACutAtAnyLengthIsCalledTruncated) {
    writer.finish(1s, {});
    const std::string whole = content_of(path);
    for (const std::size_t length :
         {std::size_t{5}, std::size_t{99}, std::size_t{100}, std::size_t{4096}, whole.size() - 1}) {
        const auto cut = folder.write("cut.memtide", whole.substr(0, length));
        EXPECT_THAT(test::error_of([&] { open_capture(cut); }), HasSubstr("is truncated")) << length;
    }
}

}  // namespace
}  // namespace memtide::store
