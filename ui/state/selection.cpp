#include "ui/state/selection.hpp"

namespace memtide::ui {

bool is_shown_on_gpu(const analysis::Finding& finding) {
    return finding.kind == analysis::FindingKind::GpuOom ||
           (finding.on_gpu && finding.site && !finding.site->heap.empty());
}

void Selection::set_range(std::optional<TimeRange> range) {
    // Growth means nothing at one moment, so the order goes back to the natural one when the kind changes.
    const bool was_moment = request_.at_peak || (request_.from && request_.from == request_.to);
    if (was_moment != (range && range->length() == Time{})) {
        request_.sort_by.reset();
    }
    request_.from = range ? std::optional(range->from) : std::nullopt;
    request_.to = range ? std::optional(range->to) : std::nullopt;
    request_.at_peak = false;
    period_.reset();
}

void Selection::reset() {
    request_ = {.group_by = request_.group_by, .top = rows_shown, .filter = {.hidden = request_.filter.hidden}};
    period_.reset();
    pinned_.reset();
}

void Selection::select_range(std::optional<TimeRange> range) {
    set_range(range);
    emit changed();
}

void Selection::select_period(const analysis::Period& period) {
    // The argument may be our own.
    analysis::Period next = period;
    set_range(next.range);
    period_ = std::move(next);
    emit changed();
}

void Selection::select_peak() {
    set_range({});
    request_.at_peak = true;
    request_.sort_by.reset();
    emit changed();
}

void Selection::select_device(Device device) {
    if (std::exchange(device_, device) != device) {
        std::vector<Pid> pids = request_.pids;
        const bool at_peak = request_.at_peak;
        reset();
        request_.pids = std::move(pids);
        request_.at_peak = at_peak;
        emit changed();
    }
}

void Selection::select_processes(std::vector<Pid> pids) {
    std::ranges::sort(pids);
    pids.erase(std::ranges::unique(pids).begin(), pids.end());
    if (std::exchange(request_.pids, pids) != pids) {
        emit changed();
    }
}

void Selection::select_category(std::optional<Category> category) {
    if (std::exchange(request_.filter.category, category) != category) {
        emit changed();
    }
}

void Selection::select_text(const std::string& text) {
    if (std::exchange(request_.filter.text, text) != text) {
        emit changed();
    }
}

void Selection::select_finding(const analysis::Finding& finding) {
    reset();
    set_range(finding.range);
    request_.group_by = analysis::GroupBy::Line;
    if (finding.kind == analysis::FindingKind::Spike && finding.range.length() > Time{}) {
        request_.sort_by = analysis::SortBy::Peak;
    }
    device_ = is_shown_on_gpu(finding) ? std::optional(Device::gpus()) : std::nullopt;
    pinned_ = finding.site ? std::optional(analysis::Site{.place = finding.site->place}) : std::nullopt;
    emit changed();
}

void Selection::group_by(analysis::GroupBy grouping) {
    request_.group_by = grouping;
    pinned_.reset();
    emit changed();
}

void Selection::sort_by(analysis::SortBy order) {
    request_.sort_by = order;
    pinned_.reset();
    emit changed();
}

void Selection::clear() {
    reset();
    emit changed();
}

void Selection::hide(const analysis::Suppression& rule) {
    request_.filter.hidden.push_back(rule);
    emit changed();
}

void Selection::show_again(std::size_t count) {
    analysis::Suppressions& hidden = request_.filter.hidden;
    hidden.resize(hidden.size() - std::min(count, hidden.size()));
    emit changed();
}

void Selection::show_saved_hidden(bool shown) {
    shows_saved_hidden_ = shown;
    emit changed();
}

}  // namespace memtide::ui
