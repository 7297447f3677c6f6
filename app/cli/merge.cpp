#include "exchange/merge.hpp"

#include "cli/recording.hpp"
#include "record/capture_claim.hpp"

namespace memtide::cli {

int merge(const MergeArguments& arguments) {
    refuse_overwriting(arguments.output.file, arguments.files);
    record::CaptureClaim claim(arguments.output.file, arguments.output.force);
    exchange::merge_captures(paths_of(arguments.files), claim.path());
    claim.keep();
    print_summary(claim.path());
    return 0;
}

}  // namespace memtide::cli
