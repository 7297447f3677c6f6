#include "exchange/import.hpp"

#include <fmt/core.h>

#include "cli/recording.hpp"
#include "cli/saving.hpp"
#include "model/quantities.hpp"

namespace memtide::cli {

int import_files(const ImportArguments& arguments) {
    refuse_overwriting(arguments.output.file, arguments.inputs);
    const exchange::Imported imported = exchange::read_imports(paths_of(arguments.inputs), arguments.options);
    save_capture(arguments.output, [&](const std::filesystem::path& draft, const std::stop_token& stop) {
        exchange::write_capture(imported, draft, stop);
    });
    say(fmt::format("read {} file{}", format_count(static_cast<std::int64_t>(imported.file_count)),
                    imported.file_count == 1 ? "" : "s"));
    print_summary(arguments.output.file);
    return 0;
}

}  // namespace memtide::cli
