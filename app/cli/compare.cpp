#include "cli/commands.hpp"
#include "cli/compare_formats.hpp"

namespace memtide::cli {

int compare(const CompareArguments& arguments) {
    analysis::CompareRequest request = arguments.request;
    request.filter.hidden = hidden_sites(arguments.show_hidden);
    const analysis::Comparison comparison =
        analysis::compare(store::CaptureReader(arguments.before).on(arguments.device),
                          store::CaptureReader(arguments.after).on(arguments.device), request);
    print(arguments.json ? as_json(comparison) : as_text(comparison));
    return 0;
}

}  // namespace memtide::cli
