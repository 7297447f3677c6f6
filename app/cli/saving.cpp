#include "cli/saving.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "common/interruption.hpp"
#include "record/capture_claim.hpp"

namespace memtide::cli {

namespace fs = std::filesystem;

void save_capture(const OutputArguments& output,
                  const std::function<void(const fs::path&, const std::stop_token&)>& write) {
    const Interruption interruption;
    const fs::path path = output.file;
    if (std::error_code ignored; !output.force || !fs::is_regular_file(path, ignored)) {
        // Only to hear now, and not after the work, that the name cannot be had.
        const record::CaptureClaim trial(path, output.force);
    }
    const record::CaptureClaim draft(path.parent_path() / fmt::format(".unfinished-{}.memtide", getpid()), true);
    write(draft.path(), interruption.token());
    record::CaptureClaim claim(path, output.force);
    fs::rename(draft.path(), path);
    claim.keep();
}

}  // namespace memtide::cli
