#include <unistd.h>

#include <cstring>
#include <fstream>

#include "cli/commands.hpp"
#include "common/interruption.hpp"
#include "exchange/to/writers.hpp"

namespace memtide::cli {
namespace {

namespace fs = std::filesystem;

std::string render(const ExportArguments& arguments) {
    const Interruption interruption;
    const exchange::OneCapture job = as_one_job(arguments.selection.files, interruption.token());
    const store::CaptureReader capture(job.path(), interruption.token());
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

void save(const OutputArguments& output, const std::string& bytes) {
    std::ofstream file(output.file, std::ios::binary);
    if (!file.write(bytes.data(), std::ssize(bytes)).flush()) {
        throw Error("cannot write " + output.file + ": " + std::strerror(errno));
    }
}

}  // namespace

int export_capture(const ExportArguments& arguments) {
    const OutputArguments& output = arguments.output;
    const bool to_file = !output.file.empty() && output.file != "-";
    if (!to_file && arguments.format == ExportFormat::Pprof && isatty(STDOUT_FILENO) != 0) {
        throw Error("a pprof profile is binary: name a file with -o, such as heap.pb.gz");
    }
    refuse_overwriting(output.file, arguments.selection.files);
    if (std::error_code ignored;
        to_file && !output.force && fs::is_regular_file(output.file, ignored) && !fs::is_empty(output.file, ignored)) {
        throw Error(output.file + " exists: choose another name with -o, or add --force to replace it");
    }
    const std::string bytes = render(arguments);
    to_file ? save(output, bytes) : print(bytes);
    if (bytes.empty()) {
        say("no stack has any bytes here, so the export is empty: try --at peak");
    }
    return 0;
}

}  // namespace memtide::cli
