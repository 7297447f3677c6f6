#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/report_formats.hpp"
#include "exchange/to/writers.hpp"

namespace memtide::cli {
namespace {

/// The capture is closed again before anything is printed, so that a pager cannot hold up a running recorder.
std::string render(const ReportArguments& arguments, const std::stop_token& stop) {
    const exchange::OneCapture job = as_one_job(arguments.selection.files, stop);
    const store::CaptureReader capture = arguments.selection.open(job, stop);
    const analysis::ReportRequest request = arguments.selection.request_for(capture);
    if (!arguments.html.file.empty()) {
        return exchange::to_html(capture, request);
    }
    const analysis::FullReport full = analysis::make_full_report(capture, request);
    return arguments.json       ? as_json(full, capture)
           : arguments.markdown ? exchange::to_markdown(full, capture)
                                : as_text(full, capture);
}

}  // namespace

int report(const ReportArguments& arguments) {
    refuse_overwriting(arguments.html.file, arguments.selection.files);
    write_output(arguments.html, [&](const std::stop_token& stop) { return render(arguments, stop); });
    return 0;
}

}  // namespace memtide::cli
