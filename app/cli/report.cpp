#include <cstdio>
#include <cstring>

#include "cli/commands.hpp"
#include "cli/report_formats.hpp"
#include "model/error.hpp"

namespace memtide::cli {
namespace {

/// The capture is closed again before anything is printed, so that a pager cannot hold up a running recorder.
std::string render(const ReportArguments& arguments) {
    const store::CaptureReader capture(arguments.file);
    const analysis::Report made = analysis::make_report(capture, arguments.request);
    const analysis::Diagnosis diagnosis = analysis::make_diagnosis(capture, arguments.request);
    return arguments.json ? as_json(made, diagnosis, capture) : as_text(made, diagnosis, capture);
}

}  // namespace

int report(const ReportArguments& arguments) {
    if (std::fputs(render(arguments).c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
        throw Error(std::string("cannot write the report: ") + std::strerror(errno));
    }
    return 0;
}

}  // namespace memtide::cli
