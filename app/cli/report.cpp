#include "cli/commands.hpp"
#include "cli/report_formats.hpp"

namespace memtide::cli {
namespace {

/// The capture is closed again before anything is printed, so that a pager cannot hold up a running recorder.
std::string render(const ReportArguments& arguments) {
    analysis::ReportRequest request = arguments.request;
    request.filter.hidden = hidden_sites(arguments.show_hidden);
    const store::CaptureReader capture(arguments.file);
    const analysis::Report made = analysis::make_report(capture, request);
    const analysis::Diagnosis diagnosis = analysis::make_diagnosis(capture, request);
    return arguments.json ? as_json(made, diagnosis, capture) : as_text(made, diagnosis, capture);
}

}  // namespace

int report(const ReportArguments& arguments) {
    print(render(arguments));
    return 0;
}

}  // namespace memtide::cli
