#include "store/read/capture_file.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "store/read/capture_reader.hpp"
#include "store/tables.hpp"
#include "store/write/capture_writer.hpp"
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

TEST_F(CaptureFileTest, AColumnThatItsFormatLacksIsWorkedOutOrUnknown) {
    Sample machine{.family = Family::Machine};
    machine.set(Metric::CgroupLimit, 1000);
    machine.set(Metric::CgroupUsage, 700);
    machine.set(Metric::CgroupFile, 150);
    machine.set(Metric::CgroupShared, 50);
    writer.add_sample(machine);
    writer.finish(1s, {});
    {
        Database old(path.string(), Database::Access::Write);
        old.execute(
            "PRAGMA writable_schema = ON; DELETE FROM sqlite_master WHERE type = 'view'; PRAGMA writable_schema = "
            "RESET");
        for (const Table* table : tables().all()) {
            const std::string& name = table->name();
            if (!table->exists_in(4)) {
                old.execute("DROP TABLE " + name);
            } else if (table->definition(4) != table->definition(current_format)) {
                std::string columns;
                for (const Column& column : table->columns_defined_in(4)) {
                    columns += (columns.empty() ? "" : ", ") + column.name;
                }
                old.execute(fmt::format("CREATE TEMP TABLE kept AS SELECT * FROM {0}; DROP TABLE {0}", name));
                old.execute(table->definition(4));
                old.execute(fmt::format("INSERT INTO {} SELECT {} FROM kept; DROP TABLE kept", name, columns));
            }
        }
        old.execute("PRAGMA user_version = 4");
    }
    const std::string before = content_of(path);
    const CaptureReader reader(path);
    EXPECT_THAT(reader.series(Metric::CgroupRoom, {}, {0s, 1s}, 10), testing::ElementsAre(Point{0s, 400, 400, 400}));
    EXPECT_THAT(reader.series(Metric::GpuUnattributed, {}, {0s, 1s}, 10), testing::IsEmpty());
    EXPECT_TRUE(content_of(path) == before);
}

TEST_F(CaptureFileTest, WritingGoesOnInAnotherFile) {
    writer.put_notice("a", "before");
    std::filesystem::remove(path);
    const auto other = folder.write("other.memtide", "");
    writer.move_to(other);
    writer.put_notice("b", "after");
    writer.finish(1s, {});
    EXPECT_THAT(CaptureReader(other).notices(), testing::ElementsAre("before", "after"));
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
