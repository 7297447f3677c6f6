// Damages a real capture, in its values or in its bytes, and asks it all that the commands and the window ask. Random
// files would never get past SQLite's header. Any answer will do, and so will an Error.

#include <fstream>

#include "analysis/compare/comparison.hpp"
#include "analysis/queries/blocks.hpp"
#include "analysis/queries/history.hpp"
#include "analysis/queries/timeline.hpp"
#include "exchange/one_capture.hpp"
#include "exchange/to/writers.hpp"
#include "input.hpp"
#include "store/schema.hpp"
#include "support/temporary_folder.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/report.hpp"

namespace memtide::analysis {
namespace {

namespace fs = std::filesystem;
using store::Database;

const fs::path& fixture() {
    static const fs::path path = FIXTURES "/format-" + std::to_string(store::current_format) + ".memtide";
    return path;
}

struct Column {
    std::string table;
    std::string name;
};

const std::vector<Column>& columns() {
    static const std::vector<Column> all = [] {
        const Database database(fixture(), Database::Access::ReadImmutable);
        std::vector<Column> found;
        for (store::Query row = database.query("SELECT tables.name, columns.name FROM sqlite_master AS tables, "
                                               "pragma_table_info(tables.name) AS columns WHERE tables.type = 'table' "
                                               "AND columns.name NOT GLOB '*_min'");
             row.next();) {
            found.push_back({row.text(0), '"' + row.text(1) + '"'});
        }
        return found;
    }();
    return all;
}

void change_values(Database& database, test::Input& input) {
    const auto& [table, name] = columns().at(input.take<std::uint16_t>() % columns().size());
    const std::string number = std::to_string(static_cast<std::int64_t>(input.take_telling_number()));
    const std::string place = std::to_string(input.take());
    const std::string value = input.choose(std::array<std::string, 8>{
        number, name + " + " + number, name + " * " + number, "-" + name, "NULL", "'[" + number + "]'",
        "CAST(substr(" + name + ", 1, " + place + ") || char(" + number + ") || substr(" + name + ", " + place +
            " + 2) AS BLOB)",
        "(SELECT max(" + name + ") FROM " + table + ")"});
    const std::string rows = input.choose(std::array<std::string, 4>{
        "1", name + " % 3 = 1", name + " > (SELECT avg(" + name + ") FROM " + table + ")", name + " = " + place});
    database.try_execute(input.take() % 16 == 0
                             ? "DELETE FROM " + table + " WHERE " + rows
                             : "UPDATE OR IGNORE " + table + " SET " + name + " = " + value + " WHERE " + rows);
}

void damage(const fs::path& path, test::Input& input) {
    fs::copy_file(fixture(), path, fs::copy_options::overwrite_existing);
    {
        Database database(path, Database::Access::Write);
        database.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY");
        while (!input.empty() && input.take() % 8 != 0) {
            change_values(database, input);
        }
    }
    constexpr std::uintmax_t page_size = 4096;
    const std::uintmax_t pages = fs::file_size(path) / page_size;
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    for (int count = 0; count < 4 && !input.empty(); ++count) {
        // A page's structure is at its start.
        const std::uintmax_t offset = input.take<std::uint16_t>() % (input.take() % 2 == 0 ? 16 : page_size);
        file.seekp(static_cast<std::streamoff>(input.take<std::uint16_t>() % pages * page_size + offset));
        file.put(input.take<char>());
    }
}

void ask_about_report(const store::CaptureReader& capture, const ReportRequest& request) {
    const Report report = make_report(capture, request);
    wording::explain_empty_table(report);
    const Scope scope(capture, request.pids);
    call_tree(scope, report.query, {.bottom_up = request.at_peak}, !request.at_peak);
    std::vector<std::vector<StackId>> groups;
    for (const Site& site : report.table.sites) {
        describe(block_profile(capture, groups.emplace_back(site.stacks)));
    }
    live_histories(scope, groups, report.query.range);
    timeline_lanes(scope, {.range = scope.lifetime(),
                           .points = 100,
                           .kinds = lanes_with_content(scope),
                           .stack_by = StackBy::Site,
                           .sites = report.table.sites});
}

void ask_everything(const fs::path& path, unsigned variant) {
    // One question's Error must not spare the others.
    const auto ask = [&](auto question) {
        try {
            question(store::CaptureReader(path));
        } catch (const Error& error) {
            if (*error.what() == '\0') {
                std::abort();
            }
        }
    };
    using store::CaptureReader;
    ask([&](const CaptureReader& capture) {
        const std::vector<Image> images = capture.images();
        ask_about_report(
            capture, {.at_peak = variant % 2 == 0,
                      .pids = variant % 3 == 0 && !images.empty() ? std::vector{images.back().pid} : std::vector<Pid>{},
                      .group_by = static_cast<GroupBy>(variant % 5)});
    });
    ask([](const CaptureReader& capture) {
        const Diagnosis diagnosis = make_diagnosis(capture, {});
        wording::explain(diagnosis);
        wording::remarks_of(diagnosis);
        for (const Finding& finding : diagnosis.findings) {
            wording::text_of(finding);
        }
    });
    ask([&](const CaptureReader& capture) {
        const Scope scope(capture);
        timeline_lanes(scope, {.range = scope.lifetime(),
                               .points = 100,
                               .kinds = lanes_with_content(scope),
                               .stack_by = variant % 2 == 0 ? StackBy::Category : StackBy::Process});
    });
    if (variant % 8 == 1) {
        ask([&](const CaptureReader& capture) {
            exchange::to_pprof(capture, {});
            exchange::to_folded(capture, {});
            exchange::to_perfetto(capture, {});
        });
    }
    if (variant % 8 == 2) {
        ask([&](const CaptureReader& /*capture*/) {
            const exchange::OneCapture job(std::array<fs::path, 2>{FIXTURES "/format-4.memtide", path});
            make_diagnosis(CaptureReader(job.path()), {});
        });
    }
    if (variant % 4 == 0) {
        ask([](const CaptureReader& capture) {
            compare(CaptureReader(fixture()), capture, {.tree = CallTreeShape{}});
        });
    }
}

}  // namespace
}  // namespace memtide::analysis

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const memtide::test::TemporaryFolder folder;
    memtide::test::Input input(data, size);
    const unsigned variant = input.take();
    memtide::analysis::damage(folder / "damaged.memtide", input);
    memtide::analysis::ask_everything(folder / "damaged.memtide", variant);
    return 0;
}
