#include "exchange/import.hpp"

#include <fmt/core.h>

#include "cli/recording.hpp"
#include "common/interruption.hpp"
#include "model/quantities.hpp"
#include "record/capture_claim.hpp"

namespace memtide::cli {

int import_files(const ImportArguments& arguments) {
    refuse_overwriting(arguments.output.file, arguments.inputs);
    const exchange::Imported imported = exchange::read_imports(paths_of(arguments.inputs), arguments.options);
    const Interruption interruption;
    record::CaptureClaim claim(arguments.output.file, arguments.output.force);
    exchange::write_capture(imported, claim.path(), interruption.token());
    claim.keep();
    say(fmt::format("read {} file{}", format_count(static_cast<std::int64_t>(imported.file_count)),
                    imported.file_count == 1 ? "" : "s"));
    print_summary(claim.path());
    return 0;
}

}  // namespace memtide::cli
