#include "ui/state/run_pair.hpp"

namespace memtide::ui {

using store::CaptureReader;

RunPair::RunPair(Tasks& tasks) : tasks_(tasks) {}

void RunPair::close() {
    paths_ = {};
    request_ = {.group_by = request_.group_by, .top = request_.top, .tree = request_.tree};
    overviews_.clear();
    emit cleared();
}

void RunPair::open(const Both<std::filesystem::path>& paths) {
    // The argument may be our own.
    Both<std::filesystem::path> next = paths;
    close();
    paths_ = std::move(next);
    reload();
}

void RunPair::reload() {
    overviews_.ask([paths = paths_](const std::stop_token& stop) {
        return Both<Overview>{read_overview(CaptureReader(paths[0], stop)),
                              read_overview(CaptureReader(paths[1], stop))};
    });
}

void RunPair::change(const std::function<void(analysis::CompareRequest&)>& change) {
    change(request_);
    load_comparison();
}

void RunPair::load_comparison() {
    if (overviews() == nullptr) {
        return comparison_.clear();
    }
    request_.filter.hidden = overviews()->front().hidden;
    comparison_.ask([paths = paths_, request = request_](const std::stop_token& stop) {
        return analysis::compare(CaptureReader(paths[0], stop), CaptureReader(paths[1], stop), request);
    });
}

}  // namespace memtide::ui
