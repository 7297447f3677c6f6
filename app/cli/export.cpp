#include <unistd.h>

#include <cstring>
#include <fstream>

#include "cli/commands.hpp"
#include "common/interruption.hpp"
#include "exchange/to/writers.hpp"
#include "files/draft.hpp"

namespace memtide::cli {
namespace {

namespace fs = std::filesystem;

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

/// A pipe or a device has no content to lose, and is not to be replaced.
bool is_stream(const fs::path& path) {
    std::error_code ignored;
    return fs::is_other(path, ignored);
}

void write_to_stream(const std::string& path, const std::string& bytes) {
    if (!std::ofstream(path, std::ios::binary).write(bytes.data(), std::ssize(bytes)).flush()) {
        throw Error("cannot write " + path + ": " + std::strerror(errno));
    }
}

}  // namespace

int export_capture(const ExportArguments& arguments) {
    const OutputArguments& output = arguments.output;
    const bool to_file = !output.file.empty() && output.file != "-" && output.file != "/dev/stdout";
    if (!to_file && arguments.format == ExportFormat::Pprof && isatty(STDOUT_FILENO) != 0) {
        throw Error("a pprof profile is binary: name a file with -o, such as heap.pb.gz");
    }
    refuse_overwriting(output.file, arguments.selection.files);
    std::optional<Interruption> interruption(std::in_place);
    std::optional<files::Draft> draft;
    if (std::error_code ignored; to_file && !is_stream(output.file)) {
        // An empty file is one that mktemp has made for this.
        draft.emplace(output.file, output.force || fs::is_empty(output.file, ignored));
    }
    const std::string bytes = render(arguments, interruption->token());
    if (draft) {
        draft->write(bytes);
        draft->publish();
    } else {
        // A reader that has stopped reading must not keep Ctrl-C from working.
        interruption.reset();
        to_file ? write_to_stream(output.file, bytes) : print(bytes);
    }
    if (bytes.empty()) {
        say("no stack has any bytes here, so the export is empty: try --at peak");
    }
    return 0;
}

}  // namespace memtide::cli
