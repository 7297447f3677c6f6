#include "exchange/merge.hpp"

#include "cli/recording.hpp"
#include "common/interruption.hpp"
#include "record/capture_claim.hpp"

namespace memtide::cli {

int merge(const MergeArguments& arguments) {
    refuse_overwriting(arguments.output.file, arguments.files);
    const Interruption interruption;
    record::CaptureClaim claim(arguments.output.file, arguments.output.force);
    exchange::merge_captures(paths_of(arguments.files), claim.path(), interruption.token());
    claim.keep();
    print_summary(claim.path());
    return 0;
}

}  // namespace memtide::cli
