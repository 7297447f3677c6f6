#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "exchange/to/writers.hpp"

namespace memtide::cli {
namespace {

std::string render(const ExportArguments& arguments, const std::stop_token& stop) {
    const exchange::OneCapture job = as_one_job(arguments.selection.files, stop);
    const store::CaptureReader capture = arguments.selection.open(job, stop);
    analysis::ReportRequest request = arguments.selection.request_for(capture);
    if (request.top == 0) {
        request.top = arguments.format == ExportFormat::Csv ? SIZE_MAX : analysis::ReportRequest{}.top;
    }
    switch (arguments.format) {
        case ExportFormat::Pprof:
            return exchange::to_pprof(capture, request);
        case ExportFormat::Perfetto:
            return exchange::to_perfetto(capture, request);
        case ExportFormat::Folded:
            return exchange::to_folded(capture, request);
        case ExportFormat::Csv:
            break;
    }
    // Without stacks there is only the one table.
    return arguments.timeline || capture.snapshots().empty() ? exchange::to_timeline_csv(capture, request)
                                                             : exchange::to_sites_csv(capture, request);
}

}  // namespace

int export_capture(const ExportArguments& arguments) {
    if (is_standard_output(arguments.output) && arguments.format == ExportFormat::Pprof && isatty(STDOUT_FILENO) != 0) {
        throw Error("a pprof profile is binary: name a file with -o, such as heap.pb.gz");
    }
    refuse_overwriting(arguments.output.file, arguments.selection.files);
    if (write_output(arguments.output, [&](const std::stop_token& stop) { return render(arguments, stop); }) == 0) {
        say("no stack has any bytes here, so the export is empty: try --at peak");
    }
    return 0;
}

}  // namespace memtide::cli
