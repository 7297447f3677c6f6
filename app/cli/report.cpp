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
    const analysis::ReportRequest request = arguments.selection.request_for(capture);
    const analysis::Report made = analysis::make_report(capture, request);
    const analysis::Diagnosis diagnosis = analysis::make_diagnosis(capture, request);
    const auto peak = analysis::make_peak(capture, request);
    return arguments.json       ? as_json(made, diagnosis, peak, capture)
           : arguments.markdown ? as_markdown(made, diagnosis, peak, capture)
                                : as_text(made, diagnosis, peak, capture);
}

}  // namespace

int report(const ReportArguments& arguments) {
    print(render(arguments));
    return 0;
}

}  // namespace memtide::cli
