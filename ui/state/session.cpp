#include "ui/state/session.hpp"

#include <QDateTime>
#include <set>

#include "analysis/queries/describe.hpp"
#include "model/error.hpp"
#include "ui/text.hpp"

namespace memtide::ui {
namespace {

using store::CaptureReader;

constexpr std::size_t rows_shown = 200;

/// A million steps take a second to read, and a live run is read each second. Those on both sides of evenly spread
/// moments then stand for them, which keeps every long pause exact.
std::vector<Step> steps_for_axis(const CaptureReader& capture) {
    constexpr std::int64_t most_steps = 200'000;
    constexpr int moments = 10'000;
    const std::optional<Step> last = capture.steps_around(Time::max()).first;
    if (!last || last->count <= most_steps) {
        return analysis::steps_of(capture);
    }
    std::vector<Step> steps;
    const auto keep = [&](const std::optional<Step>& step) {
        if (step && (steps.empty() || step->time > steps.back().time)) {
            steps.push_back(*step);
        }
    };
    keep(capture.steps_around(Time::min()).second);
    for (int moment = 1; moment < moments; ++moment) {
        const auto [before, after] = capture.steps_around(last->time / moments * moment);
        keep(before);
        keep(after);
    }
    keep(last);
    return steps;
}

/// Elsewhere only the host's view, with its lane for each GPU, has something to show.
bool has_gpu_lines(const analysis::Finding& finding) {
    return finding.on_gpu && finding.site && !finding.site->heap.empty();
}

std::vector<Device> devices_of(const CaptureReader& capture) {
    std::set<GpuId> used;
    std::ranges::transform(capture.subjects(Family::GpuProcess), std::inserter(used, used.end()), &Subject::gpu);
    std::vector<Device> devices{capture.device()};
    if (!used.empty() && !capture.device().is_gpu) {
        devices.push_back(Device::gpus());
    }
    for (const GpuId gpu : used.size() > 1 ? used : std::set<GpuId>{}) {
        devices.push_back(Device::gpus(gpu));
    }
    return devices;
}

}  // namespace

Overview read_overview(const CaptureReader& capture) {
    Overview overview{capture.run(), analysis::processes_of(capture.images()), capture.marks(),
                      analysis::Alignment::by_steps(steps_for_axis(capture))};
    overview.devices = devices_of(capture);
    const auto marked = std::ssize(overview.marks);
    for (const FullCollection& collection : capture.full_collections()) {
        overview.marks.push_back({collection.time, MarkKind::Collection, "gc"});
    }
    std::ranges::inplace_merge(overview.marks, overview.marks.begin() + marked, {}, &Mark::time);
    try {
        overview.hidden = analysis::read_suppressions(analysis::suppressions_path());
    } catch (const Error& error) {
        overview.hidden_failure = error.what();
    }
    return overview;
}

Session::Session(Tasks& tasks) : tasks_(tasks) {
    poll_timer_.setInterval(1000);
    connect(&poll_timer_, &QTimer::timeout, this, &Session::poll);
    // The next poll would only start the same work again.
    connect(&tasks, &Tasks::cancelled, this, [this] {
        poll_timer_.stop();
        diagnosed_state_.reset();
    });
}

void Session::poll() {
    if (tasks_.running_count() == (diagnosis_.is_pending() ? 1 : 0)) {
        load_overview();
    }
}

bool Session::is_paused() const {
    return is_live() && !poll_timer_.isActive();
}

bool Session::seems_live() const {
    constexpr qint64 patience_ms = 5000;
    // The clock serves from the first look on; growth also when the recorder is on a machine with another clock.
    const RunInfo& run = overview()->run;
    const qint64 age_ms =
        QDateTime::currentMSecsSinceEpoch() - run.started_unix_us / 1000 - run.duration.count() / 1000;
    return !run.complete &&
           (std::abs(age_ms) < patience_ms || (since_growth_.isValid() && since_growth_.elapsed() < patience_ms));
}

std::span<const analysis::StackFrame> Session::stack() const {
    return stack_.answer() ? std::span(*stack_.answer()) : std::span<const analysis::StackFrame>();
}

void Session::close() {
    path_.clear();
    request_ = {.top = rows_shown};
    shows_hidden_ = keeps_focus_ = false;
    device_.reset();
    pinned_.reset();
    seen_state_.reset();
    diagnosed_state_.reset();
    poll_timer_.stop();
    since_growth_.invalidate();
    report_.clear();
    diagnosis_.clear();
    overview_.clear();
    emit cleared();
    emit selection_changed();
}

void Session::open(const std::filesystem::path& path) {
    // The argument may be our own.
    std::filesystem::path next = path;
    close();
    path_ = std::move(next);
    load_overview();
}

void Session::reload() {
    seen_state_.reset();
    diagnosed_state_.reset();
    if (!path_.empty()) {
        load_overview();
    }
}

void Session::load_overview() {
    overview_.ask([path = path_](const std::stop_token& stop) { return read_overview(CaptureReader(path, stop)); });
}

void Session::take_overview() {
    if (overview() == nullptr) {
        return emit overview_changed();
    }
    const std::pair state(overview()->run.duration, overview()->run.complete);
    const auto before = std::exchange(seen_state_, state);
    if (before && before->first != state.first) {
        since_growth_.start();
    }
    live_ = seems_live();
    state.second ? poll_timer_.stop() : poll_timer_.start();
    request_.filter.hidden = shows_hidden_ ? analysis::Suppressions{} : overview()->hidden;
    emit overview_changed();
    if (before != state) {
        load_report();
    }
    const bool may_wait = diagnosed_state_ && !state.second && (diagnosis_.is_pending() || !rest_.hasExpired());
    if (diagnosed_state_ != state && !may_wait) {
        diagnosed_state_ = state;
        diagnosing_.start();
        diagnosis_.ask([path = path_, hidden = request_.filter.hidden](const std::stop_token& stop) {
            return analysis::make_diagnosis(CaptureReader(path, stop), {.filter = {.hidden = hidden}});
        });
    }
}

void Session::take_diagnosis() {
    // It grows with the capture, and must not take a core from the job.
    rest_.setRemainingTime(diagnosing_.isValid() ? 4 * diagnosing_.elapsed() : 0);
    emit diagnosis_changed();
    const bool is_untouched = !device_ && !request_.from && !request_.at_peak && request_.pids.empty() && !pinned_;
    if (is_untouched && diagnosis() != nullptr && !diagnosis()->findings.empty() &&
        has_gpu_lines(diagnosis()->findings.front())) {
        select_device(Device::gpus());
    }
}

void Session::change_selection() {
    keeps_focus_ = false;
    emit selection_changed();
    load_report();
    if (is_paused()) {
        poll_timer_.start();
    }
}

void Session::select_range(std::optional<TimeRange> range) {
    // Growth means nothing at one moment, so the order goes back to the natural one when the kind changes.
    const bool was_moment = request_.at_peak || (request_.from && request_.from == request_.to);
    if (was_moment != (range && range->length() == Time{})) {
        request_.sort_by.reset();
    }
    request_.from = range ? std::optional(range->from) : std::nullopt;
    request_.to = range ? std::optional(range->to) : std::nullopt;
    request_.at_peak = false;
    change_selection();
}

void Session::select_device(Device device) {
    if (std::exchange(device_, device) != device) {
        request_ = {.pids = request_.pids,
                    .group_by = request_.group_by,
                    .top = rows_shown,
                    .filter = {.hidden = request_.filter.hidden}};
        pinned_.reset();
        change_selection();
    }
}

void Session::select_peak() {
    request_.at_peak = true;
    request_.sort_by.reset();
    change_selection();
}

void Session::select_processes(std::vector<Pid> pids) {
    std::ranges::sort(pids);
    pids.erase(std::ranges::unique(pids).begin(), pids.end());
    if (std::exchange(request_.pids, pids) != pids) {
        change_selection();
    }
}

void Session::select_category(std::optional<Category> category) {
    if (std::exchange(request_.filter.category, category) != category) {
        change_selection();
    }
}

void Session::select_text(const std::string& text) {
    if (std::exchange(request_.filter.text, text) != text) {
        change_selection();
    }
}

void Session::show_hidden(bool shown) {
    shows_hidden_ = shown;
    emit selection_changed();
    reload();
}

void Session::clear_selection() {
    request_ = {.group_by = request_.group_by, .top = rows_shown, .filter = {.hidden = request_.filter.hidden}};
    pinned_.reset();
    change_selection();
}

void Session::select_finding(const analysis::Finding& finding) {
    // The site of shared or copied memory can lie in another process than those that pay for it.
    const bool narrows = overview() != nullptr && finding.processes.size() < overview()->processes.size() &&
                         (finding.processes.size() == 1 || finding.kind == analysis::FindingKind::Leak);
    request_ = {.from = finding.range.from,
                .to = finding.range.to,
                .pids = narrows ? finding.pids() : std::vector<Pid>{},
                .top = rows_shown,
                .filter = {.hidden = request_.filter.hidden}};
    if (finding.kind == analysis::FindingKind::Spike && finding.range.length() > Time{}) {
        request_.sort_by = analysis::SortBy::Peak;
    }
    device_ = has_gpu_lines(finding) ? std::optional(Device::gpus()) : std::nullopt;
    std::ranges::sort(request_.pids);
    pinned_ = finding.site ? std::optional(analysis::Site{.place = finding.site->place}) : std::nullopt;
    change_selection();
}

void Session::group_by(analysis::GroupBy grouping) {
    request_.group_by = grouping;
    pinned_.reset();
    change_selection();
}

void Session::sort_by(analysis::SortBy order) {
    request_.sort_by = order;
    pinned_.reset();
    change_selection();
}

void Session::load_report() {
    if (overview() != nullptr) {
        report_.ask([path = path_, request = request_, device = device_](const std::stop_token& stop) {
            return analysis::make_report(CaptureReader(path, stop).on(device), request);
        });
    }
}

void Session::take_report() {
    site_row_.reset();
    if (report() == nullptr || report()->table.sites.empty()) {
        keeps_focus_ = false;
        set_focus({});
    } else if (!keeps_focus_) {
        const auto& sites = report()->table.sites;
        const auto chosen = std::ranges::find_if(sites, [&](const analysis::Site& site) {
            return pinned_ && (report()->query.group_by == analysis::GroupBy::Stack ? site.heaviest == pinned_->heaviest
                                                                                    : site.place == pinned_->place);
        });
        focus_on_site(chosen == sites.end() ? 0 : static_cast<std::size_t>(chosen - sites.begin()));
    }
    emit report_changed();
}

void Session::choose_site(std::size_t row) {
    pinned_ = report()->table.sites.at(row);
    keeps_focus_ = false;
    focus_on_site(row);
    emit focus_moved();
}

void Session::focus_on_site(std::size_t row) {
    const analysis::Site& site = report()->table.sites.at(row);
    site_row_ = row;
    set_focus(Focus{plain(analysis::short_name(site.place)), site.stacks, site.heaviest});
}

void Session::choose(Focus focus) {
    site_row_.reset();
    keeps_focus_ = true;
    set_focus(std::move(focus));
    emit focus_moved();
}

void Session::choose_holder(const analysis::HolderRow& row) {
    Focus focus{plain(row.holder.path())};
    std::ranges::transform(row.holder.links, std::back_inserter(focus.stacks), &HolderLink::stack);
    if (row.kept_at || !focus.stacks.empty()) {
        focus.stack =
            row.kept_at ? row.kept_at->stack : std::ranges::max(row.holder.links, {}, &HolderLink::bytes).stack;
        choose(std::move(focus));
    }
}

void Session::set_focus(std::optional<Focus> focus) {
    const bool same_place = focus && focus_ && focus->stack == focus_->stack && focus->frame == focus_->frame;
    focus_ = std::move(focus);
    if (!focus_) {
        stack_.clear();
    } else if (!same_place || !stack_.answer()) {
        stack_.ask([path = path_, stack = focus_->stack](const std::stop_token& stop) {
            return analysis::frames_of(CaptureReader(path, stop), stack);
        });
    }
    emit focus_changed();
}

void Session::take_stack() {
    const auto frames = stack();
    const auto site = std::ranges::find(frames, true, &analysis::StackFrame::is_site);
    frame_ = site == frames.end() ? FrameId{} : focus_->frame ? focus_->frame : site->id;
    emit stack_changed();
    emit frame_changed();
}

void Session::choose_frame(FrameId frame) {
    if (std::exchange(frame_, frame) != frame) {
        emit frame_changed();
    }
}

}  // namespace memtide::ui
