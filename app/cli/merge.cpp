#include "exchange/merge.hpp"

#include "cli/recording.hpp"
#include "cli/saving.hpp"

namespace memtide::cli {

int merge(const MergeArguments& arguments) {
    refuse_overwriting(arguments.output.file, arguments.files);
    save_capture(arguments.output, [&](const std::filesystem::path& draft, const std::stop_token& stop) {
        exchange::merge_captures(paths_of(arguments.files), draft, stop);
    });
    print_summary(arguments.output.file);
    return 0;
}

}  // namespace memtide::cli
