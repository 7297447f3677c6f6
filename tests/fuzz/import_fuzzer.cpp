// Is run once for each format, on mutations of the files that import_seeds.py writes. What is accepted is also put on
// one clock and, now and then, written and reported on. Any answer will do, and so will an Error.

#include <cstdlib>

#include "analysis/report.hpp"
#include "exchange/from/readers.hpp"
#include "exchange/import.hpp"
#include "exchange/to/writers.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::exchange {
namespace {

void use(const Imported& imported) {
    static const test::TemporaryFolder folder;
    const std::filesystem::path path = folder / "imported.memtide";
    std::filesystem::remove(path);
    // From here on an Error would be a fault, since the input has been accepted.
    write_capture(imported, path);
    const store::CaptureReader capture(path);
    analysis::make_diagnosis(capture, {});
    to_perfetto(capture, {});
    to_timeline_csv(capture, {});
}

void read(std::string_view bytes) {
    Imported imported;
    // A second copy makes a series of snapshots, or two curves to be put together.
    const std::size_t hash = std::hash<std::string_view>()(bytes);
    try {
        for (std::size_t copy = 0; copy <= hash % 4 / 3; ++copy) {
            Input input{"input-" + std::to_string(copy), std::chrono::years(56)};
            std::ranges::move(read_any(input, bytes, imported.code), std::back_inserter(imported.sources));
        }
        if (imported.sources.empty()) {
            return;
        }
        assemble(imported, {});
    } catch (const Error& error) {
        return *error.what() == '\0' ? std::abort() : void();
    }
    if (hash % 23 == 0) {
        use(imported);
    }
}

}  // namespace
}  // namespace memtide::exchange

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    memtide::exchange::read({reinterpret_cast<const char*>(data), size});
    return 0;
}
