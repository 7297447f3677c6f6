#include "ui/session.hpp"

#include "ui/theme.hpp"

namespace memtide::ui {
namespace {

using store::CaptureReader;

constexpr std::size_t rows_shown = 200;
constexpr int lines_around = 12;

}  // namespace

Session::Session() {
    refresh_.setInterval(1000);
    connect(&refresh_, &QTimer::timeout, this, [this] {
        if (!is_busy()) {
            load_overview();
        }
    });
}

template <class Ask, class Take>
void Session::query(LatestQuery& kind, Ask ask, Take take) {
    kind.request([this, path = path_, ask = std::move(ask), take = std::move(take)]() -> std::function<void()> {
        try {
            return [take, answer = ask(CaptureReader(path))] { take(answer); };
        } catch (const std::exception& error) {
            return [this, reason = plain(error.what())] {
                refresh_.stop();
                emit failed(reason);
            };
        }
    });
}

void Session::note_answer() {
    if (!is_busy()) {
        emit settled();
    }
}

bool Session::is_busy() const {
    return overview_query_.busy() || lanes_query_.busy() || report_query_.busy() || diagnosis_query_.busy() ||
           stack_query_.busy() || excerpt_query_.busy();
}

bool Session::is_live() const {
    return overview_ && !overview_->run.complete && since_growth_.isValid() && since_growth_.elapsed() < 5000;
}

void Session::open(const std::filesystem::path& path) {
    path_ = path;
    request_ = {.top = rows_shown};
    view_.reset();
    overview_.reset();
    lanes_.clear();
    report_.reset();
    diagnosis_.reset();
    diagnosis_query_.cancel();
    since_growth_.invalidate();
    lanes_query_.cancel();
    report_query_.cancel();
    clear_stack();
    emit cleared();
    load_overview();
}

void Session::load_overview() {
    const auto ask = [](const CaptureReader& capture) {
        return Overview{capture.run(), analysis::processes_of(capture.images()), capture.marks()};
    };
    query(overview_query_, ask, [this](const Overview& overview) {
        const bool first = !overview_;
        const bool changed = first || overview.run.duration != overview_->run.duration || overview.run.complete;
        if (changed && !first) {
            since_growth_.start();
        }
        overview.run.complete ? refresh_.stop() : refresh_.start();
        overview_ = overview;
        emit overview_changed();
        if (changed) {
            load_lanes();
            load_report();
            load_diagnosis();
            keep_site_ = !first;
        }
    });
}

void Session::set_view(TimeRange range, int pixels) {
    if (view_ != range || view_pixels_ != pixels) {
        view_ = range;
        view_pixels_ = pixels;
        load_lanes();
    }
}

void Session::load_lanes() {
    if (!overview_ || !view_) {
        return;
    }
    // Half a view more on each side, so that panning shows data at once.
    const TimeRange range{view_->from - view_->length() / 2, view_->to + view_->length() / 2};
    const auto ask = [range, pid = request_.pid,
                      points = static_cast<std::size_t>(view_pixels_)](const CaptureReader& capture) {
        return analysis::timeline_lanes(analysis::Scope(capture, pid), range, points);
    };
    query(lanes_query_, ask, [this](const std::vector<analysis::Lane>& lanes) {
        lanes_ = lanes;
        emit lanes_changed();
    });
}

void Session::select_range(std::optional<TimeRange> range) {
    // Growth means nothing at one moment, so the order goes back to the natural one when the kind changes.
    const bool was_moment = report_ && report_->query.is_moment();
    if (was_moment != (range && range->length() == Time{})) {
        request_.sort_by.reset();
    }
    request_.from = range ? std::optional(range->from) : std::nullopt;
    request_.to = range ? std::optional(range->to) : std::nullopt;
    request_.at_peak = false;
    load_report();
}

void Session::select_peak() {
    request_.at_peak = true;
    request_.sort_by.reset();
    load_report();
}

void Session::select_process(std::optional<Pid> pid) {
    if (std::exchange(request_.pid, pid) != pid) {
        load_lanes();
        load_report();
        emit process_changed();
    }
}

void Session::select_finding(std::size_t row) {
    const analysis::Finding& finding = diagnosis_->findings.at(row);
    const bool one_of_many = finding.processes.size() == 1 && overview_->processes.size() > 1;
    request_.group_by = analysis::GroupBy::Line;
    request_.sort_by.reset();
    select_process(one_of_many ? std::optional(finding.processes.front()) : std::nullopt);
    select_range(finding.range);
    wanted_site_ = finding.site ? std::optional(finding.site->place) : std::nullopt;
}

void Session::load_diagnosis() {
    const auto ask = [](const CaptureReader& capture) { return analysis::make_diagnosis(capture, {}); };
    query(diagnosis_query_, ask, [this](const analysis::Diagnosis& diagnosis) {
        diagnosis_ = diagnosis;
        emit diagnosis_changed();
    });
}

void Session::group_by(analysis::GroupBy grouping) {
    request_.group_by = grouping;
    load_report();
}

void Session::sort_by(analysis::SortBy order) {
    request_.sort_by = order;
    load_report();
}

void Session::load_report() {
    keep_site_ = false;
    wanted_site_.reset();
    if (overview_) {
        const auto ask = [request = request_](const CaptureReader& capture) {
            return analysis::make_report(capture, request);
        };
        query(report_query_, ask, [this](const analysis::Report& report) { take_report(report); });
    }
}

void Session::take_report(analysis::Report report) {
    const auto& sites = report.table.sites;
    auto chosen = sites.end();
    if (const auto wanted = std::exchange(wanted_site_, std::nullopt)) {
        chosen = std::ranges::find(sites, *wanted, &analysis::Site::place);
    } else if (keep_site_ && site_row_) {
        const analysis::Site& before = report_->table.sites[*site_row_];
        chosen = report.query.group_by == analysis::GroupBy::Stack
                     ? std::ranges::find(sites, before.heaviest, &analysis::Site::heaviest)
                     : std::ranges::find(sites, before.place, &analysis::Site::place);
    }
    const auto row = static_cast<std::size_t>(chosen == sites.end() ? 0 : chosen - sites.begin());
    report_ = std::move(report);
    if (report_->table.sites.empty()) {
        clear_stack();
    } else {
        select_site(row);
    }
    emit report_changed();
}

void Session::clear_stack() {
    stack_query_.cancel();
    excerpt_query_.cancel();
    site_row_.reset();
    frame_row_.reset();
    shown_stack_ = {};
    stack_.clear();
    excerpt_.reset();
    emit stack_changed();
    emit excerpt_changed();
}

void Session::select_site(std::size_t row) {
    site_row_ = row;
    const StackId stack = report_->table.sites.at(row).heaviest;
    if (std::exchange(shown_stack_, stack) == stack) {
        return;
    }
    const auto ask = [stack](const CaptureReader& capture) { return analysis::frames_of(capture, stack); };
    query(stack_query_, ask, [this](const std::vector<analysis::StackFrame>& frames) {
        stack_ = frames;
        frame_row_.reset();
        if (const auto site = std::ranges::find(stack_, true, &analysis::StackFrame::is_site); site != stack_.end()) {
            select_frame(static_cast<std::size_t>(site - stack_.begin()));
        }
        emit stack_changed();
    });
}

void Session::select_frame(std::size_t row) {
    if (std::exchange(frame_row_, row) == row) {
        return;
    }
    const auto ask = [chosen = stack_.at(row)](const CaptureReader& capture) {
        const int line = chosen.frame.line;
        Excerpt excerpt{chosen.frame, capture.source(chosen.id, line - lines_around, line + lines_around)};
        // Lines that were stored for a neighbour say nothing about this frame.
        if (std::ranges::find(excerpt.lines, line, &SourceLine::number) == excerpt.lines.end()) {
            excerpt.lines.clear();
        }
        return excerpt;
    };
    query(excerpt_query_, ask, [this](const Excerpt& excerpt) {
        excerpt_ = excerpt;
        emit excerpt_changed();
    });
}

}  // namespace memtide::ui
