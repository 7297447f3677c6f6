#include "cli/commands.hpp"
#include "cli/report_formats.hpp"
#include "common/interruption.hpp"

namespace memtide::cli {
namespace {

/// The capture is closed again before anything is printed, so that a pager cannot hold up a running recorder.
std::string render(const ReportArguments& arguments) {
    const Interruption interruption;
    const exchange::OneCapture job = as_one_job(arguments.selection.files, interruption.token());
    const store::CaptureReader capture = arguments.selection.open(job, interruption.token());
    const analysis::FullReport full = analysis::make_full_report(capture, arguments.selection.request_for(capture));
    return arguments.json       ? as_json(full, capture)
           : arguments.markdown ? as_markdown(full, capture)
                                : as_text(full, capture);
}

}  // namespace

int report(const ReportArguments& arguments) {
    print(render(arguments));
    return 0;
}

}  // namespace memtide::cli
