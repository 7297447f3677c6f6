#include "ui/state/session.hpp"

#include "analysis/queries/describe.hpp"
#include "ui/text.hpp"

namespace memtide::ui {

using store::CaptureReader;

Session::Session(Tasks& tasks, std::filesystem::path path) : tasks_(tasks), path_(std::move(path)) {
    connect(&poll_, &LivePoll::due, this, &Session::load_overview);
    connect(&selection_, &Selection::changed, this, &Session::take_selection);
    connect(&tasks, &Tasks::cancelled, this, [this] { diagnosed_.reset(); });
    load_overview();
}

analysis::Suppressions Session::saved_hidden() const {
    return overview() == nullptr || selection_.shows_saved_hidden() ? analysis::Suppressions{} : overview()->hidden;
}

analysis::ReportRequest Session::request() const {
    analysis::ReportRequest request = selection_.request();
    std::ranges::copy(saved_hidden(), std::back_inserter(request.filter.hidden));
    return request;
}

Device Session::device() const {
    return selection_.device().value_or(overview() != nullptr ? overview()->devices.front() : Device{});
}

const analysis::Finding* Session::culprit() const {
    const bool has_one =
        diagnosis() != nullptr && !diagnosis()->findings.empty() && diagnosis()->findings.front().is_growth();
    return has_one ? &diagnosis()->findings.front() : nullptr;
}

std::optional<Extract> Session::extract() const {
    return report() != nullptr
               ? std::optional(Extract{path_, report()->run, report()->after.device, report()->pids, report()->query})
               : std::nullopt;
}

void Session::reload() {
    poll_.forget();
    diagnosed_.reset();
    load_overview();
}

void Session::load_overview() {
    overview_.ask([path = path_](const std::stop_token& stop) { return read_overview(CaptureReader(path, stop)); });
}

void Session::take_overview() {
    const bool has_changed = overview() != nullptr && poll_.see(overview()->run);
    emit overview_changed();
    if (has_changed) {
        load_report();
    }
    load_diagnosis();
}

void Session::load_diagnosis() {
    if (overview() == nullptr) {
        return;
    }
    const RunInfo& run = overview()->run;
    const std::tuple state(run.duration, run.complete, saved_hidden());
    const bool may_wait = diagnosed_ && !run.complete && (diagnosis_.is_pending() || !rest_.hasExpired());
    if (diagnosed_ != state && !may_wait) {
        diagnosed_ = state;
        diagnosing_.start();
        diagnosis_.ask([path = path_, hidden = saved_hidden()](const std::stop_token& stop) {
            return analysis::make_diagnosis(CaptureReader(path, stop), {.filter = {.hidden = hidden}});
        });
    }
}

void Session::take_diagnosis() {
    // It grows with the capture, and must not take a core from the job.
    rest_.setRemainingTime(diagnosing_.isValid() ? 4 * diagnosing_.elapsed() : 0);
    emit diagnosis_changed();
}

void Session::take_selection() {
    keeps_focus_ = false;
    load_report();
    load_diagnosis();
    poll_.resume();
}

void Session::load_report() {
    if (overview() != nullptr) {
        report_.ask([path = path_, request = request(), device = selection_.device()](const std::stop_token& stop) {
            return analysis::make_report(CaptureReader(path, stop).on(device), request);
        });
    }
}

void Session::take_report() {
    site_row_.reset();
    if (keeps_focus_) {
        code_.show(extract(), code_.focus());
    } else if (report() == nullptr || report()->table.sites.empty()) {
        code_.show(extract(), {});
    } else {
        const auto& sites = report()->table.sites;
        const auto& pinned = selection_.pinned();
        const auto chosen = std::ranges::find_if(sites, [&](const analysis::Site& site) {
            return pinned && (report()->query.group_by == analysis::GroupBy::Stack ? site.heaviest == pinned->heaviest
                                                                                   : site.place == pinned->place);
        });
        focus_on_site(chosen == sites.end() ? 0 : static_cast<std::size_t>(chosen - sites.begin()));
    }
    emit report_changed();
}

void Session::choose_site(std::size_t row) {
    selection_.pin(report()->table.sites.at(row));
    keeps_focus_ = false;
    focus_on_site(row);
    emit focus_moved();
}

void Session::focus_on_site(std::size_t row) {
    const analysis::Site& site = report()->table.sites.at(row);
    site_row_ = row;
    code_.show(extract(), Focus{plain(analysis::short_name(site.place)), site.stacks, site.heaviest});
}

void Session::choose(Focus focus) {
    site_row_.reset();
    keeps_focus_ = true;
    code_.show(extract(), std::move(focus));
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

}  // namespace memtide::ui
