#include "cli/commands.hpp"

#include <cstdio>
#include <cstring>

#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide::cli {

void say(std::string_view text) {
    std::fputs(("memtide: " + printable(text) + "\n").c_str(), stderr);
}

void print(const std::string& text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
        throw Error(std::string("cannot write the report: ") + std::strerror(errno));
    }
}

std::vector<std::filesystem::path> paths_of(std::span<const std::string> files) {
    return {files.begin(), files.end()};
}

exchange::OneCapture as_one_job(std::span<const std::string> files, const std::stop_token& stop) {
    const std::vector<std::filesystem::path> paths = paths_of(files);
    for (const std::filesystem::path& path : paths) {
        if (!exchange::are_captures({&path, 1})) {
            store::CaptureReader(path).run();
        }
    }
    return exchange::OneCapture(paths, stop);
}

void refuse_overwriting(const std::string& output, std::span<const std::string> inputs) {
    for (const std::string& input : inputs) {
        if (std::error_code ignored; std::filesystem::equivalent(output, input, ignored)) {
            throw Error(output + " is one of the files to read: give -o another name");
        }
    }
}

store::CaptureReader Selection::open(const exchange::OneCapture& job, const std::stop_token& stop) const {
    store::CaptureReader capture(job.path(), stop);
    capture.treat_as_own(own_packages);
    return capture.on(device);
}

analysis::ReportRequest Selection::request_for(const store::CaptureReader& capture) const {
    analysis::ReportRequest whole = request;
    whole.filter.hidden = hidden_sites(show_hidden);
    whole.pids = rank ? analysis::pids_of_rank(capture, *rank) : whole.pids;
    whole.pids = role ? analysis::pids_of_role(capture, *role) : whole.pids;
    whole.from = from ? std::optional(analysis::range_named(capture, *from).from) : std::nullopt;
    whole.to = to ? std::optional(analysis::range_named(capture, *to).to) : std::nullopt;
    whole.at_peak = at == "peak";
    whole.at_end = at == "end";
    if (at && !whole.at_peak && !whole.at_end) {
        whole.from = whole.to = analysis::range_named(capture, *at).to;
    }
    return whole;
}

analysis::Suppressions hidden_sites(bool show_hidden) {
    return show_hidden ? analysis::Suppressions{} : analysis::read_suppressions(analysis::suppressions_path());
}

}  // namespace memtide::cli
