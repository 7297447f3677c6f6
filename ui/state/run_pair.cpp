#include "ui/state/run_pair.hpp"

#include "analysis/queries/describe.hpp"
#include "ui/text.hpp"

namespace memtide::ui {

using store::CaptureReader;

RunPair::RunPair(Tasks& tasks, Both<std::filesystem::path> paths, std::optional<Both<analysis::Period>> periods)
    : tasks_(tasks), paths_(std::move(paths)), periods_(std::move(periods)) {
    reload();
}

QString RunPair::name_of(std::size_t side) const {
    return periods_ ? plain(periods_->at(side).name).left(40) : side == 0 ? "Before" : "After";
}

void RunPair::reload() {
    overviews_.ask([paths = paths_](const std::stop_token& stop) {
        return Both<Overview>{read_overview(CaptureReader(paths[0], stop)),
                              read_overview(CaptureReader(paths[1], stop))};
    });
}

void RunPair::swap() {
    std::ranges::reverse(paths_);
    if (periods_) {
        std::ranges::reverse(*periods_);
    }
    std::swap(request_.before_at, request_.after_at);
    std::swap(request_.before_from, request_.after_from);
    overviews_.clear();
    reload();
}

void RunPair::change(const std::function<void(analysis::CompareRequest&)>& change) {
    change(request_);
    load_comparison();
}

void RunPair::clear_range() {
    request_.before_at = request_.after_at = request_.before_from = request_.after_from = std::nullopt;
    request_.at_peak = false;
    load_comparison();
}

void RunPair::select_device(Device device) {
    device_ = device;
    take_overviews();
}

void RunPair::take_overviews() {
    emit overviews_changed();
    load_comparison();
}

void RunPair::load_comparison() {
    if (overviews() == nullptr) {
        return comparison_.clear();
    }
    analysis::CompareRequest request = request_;
    request.filter.hidden = overviews()->front().hidden;
    if (periods_ && !request.before_at) {
        request.before_at = periods_->front().range.to;
        request.after_at = periods_->back().range.to;
    }
    comparison_.ask([paths = paths_, device = device_, request](const std::stop_token& stop) {
        return analysis::compare(CaptureReader(paths[0], stop).on(device), CaptureReader(paths[1], stop).on(device),
                                 request);
    });
}

void RunPair::take_comparison() {
    comparison() && !comparison()->sites.empty() ? choose_site(0) : code_.show({}, {});
    emit comparison_changed();
}

void RunPair::choose_site(std::size_t row) {
    const analysis::SiteChange& site = comparison()->sites.at(row);
    const analysis::ComparedRun& run = site.later_stack ? comparison()->after : comparison()->before;
    const StackId stack = site.later_stack ? site.later_stack : site.earlier_stack;
    code_.show(Extract{.path = site.later_stack ? paths_.back() : paths_.front(),
                       .run = run.run,
                       .device = run.balance.device,
                       .query = {.range = {run.at, run.at}, .sort_by = analysis::SortBy::Live}},
               Focus{plain(analysis::short_name(site.place)), {stack}, stack});
}

}  // namespace memtide::ui
