#pragma once

#include <QDeadlineTimer>
#include <QElapsedTimer>
#include <QTimer>
#include <filesystem>

#include "analysis/compare/alignment.hpp"
#include "analysis/report.hpp"
#include "ui/state/tasks.hpp"

namespace memtide::ui {

struct Overview {
    RunInfo run;
    std::vector<analysis::Process> processes;
    std::vector<Mark> marks;
    std::optional<analysis::Alignment> steps;
    analysis::Suppressions hidden;
    /// Why the hidden sites could not be read, if so.
    std::string hidden_failure;
    /// Those that there is a choice among, the default first.
    std::vector<Device> devices;
};

Overview read_overview(const store::CaptureReader& capture);

/// The chosen site, or box of the flame graph, or row of a tree.
struct Focus {
    QString name;
    std::vector<StackId> stacks;
    /// The stack to show, and the frame to show in it if that is not its site.
    StackId stack;
    FrameId frame;
};

/// One open capture and what is selected in it. Views change the selection here and redraw on the signals; none talks
/// to another.
class Session : public QObject {
    Q_OBJECT

public:
    explicit Session(Tasks& tasks);

    void open(const std::filesystem::path& path);
    void close();
    /// Reads everything again, and keeps the selection.
    void reload();

    /// A moment is a range of no length. Nothing means the steady range.
    void select_range(std::optional<TimeRange> range);
    void select_peak();
    /// Also clears the range, since each device has a steady range of its own.
    void select_device(Device device);
    void select_processes(std::vector<Pid> pids);
    void select_category(std::optional<Category> category);
    void select_text(const std::string& text);
    void show_hidden(bool shown);
    void clear_selection();
    void group_by(analysis::GroupBy grouping);
    void sort_by(analysis::SortBy order);
    /// Its device, its range, its processes and its site.
    void select_finding(const analysis::Finding& finding);

    void choose_site(std::size_t row);
    void choose(Focus focus);
    /// The line that adds to it, or else the stack that made most of its bytes.
    void choose_holder(const analysis::HolderRow& row);
    void choose_frame(FrameId frame);
    /// Points the timeline at a moment, without selecting it.
    void point_at(Time time) { emit pointed_at(time); }

    Tasks& tasks() const { return tasks_; }
    const std::filesystem::path& path() const { return path_; }
    const analysis::ReportRequest& selection() const { return request_; }
    Device device() const { return device_.value_or(overview() != nullptr ? overview()->devices.front() : Device{}); }
    bool shows_hidden() const { return shows_hidden_; }
    const Overview* overview() const { return overview_.answer().get(); }
    const analysis::Report* report() const { return report_.answer().get(); }
    /// Of the whole tree over its working range, whatever is selected.
    const analysis::Diagnosis* diagnosis() const { return diagnosis_.answer().get(); }
    QString why_no_report() const { return overview() != nullptr ? report_.why_missing() : overview_.why_missing(); }
    QString why_no_diagnosis() const {
        return overview() != nullptr ? diagnosis_.why_missing() : overview_.why_missing();
    }
    const std::optional<Focus>& focus() const { return focus_; }
    /// The focus's row in the report, if it is a site.
    std::optional<std::size_t> site_row() const { return site_row_; }
    std::span<const analysis::StackFrame> stack() const;
    FrameId frame() const { return frame_; }
    /// The capture has grown within the last few seconds.
    bool is_live() const { return overview() != nullptr && live_; }
    /// It is live, but work was cancelled. Reloading resumes it, and so does a new selection.
    bool is_paused() const;

    /// Asks `work(scope, query)` about the selection as the report has resolved it.
    template <class Answer, class Work>
    void ask(Query<Answer>& query, Work work) const {
        if (report() == nullptr) {
            return query.clear();
        }
        query.ask([path = path_, report = report_.answer(), work = std::move(work)](const std::stop_token& stop) {
            const store::CaptureReader capture = store::CaptureReader(path, stop).on(report->after.device);
            return work(analysis::Scope(capture, report->pids), report->query);
        });
    }

signals:
    /// The capture has been closed, perhaps for another, and every answer is gone.
    void cleared();
    void overview_changed();
    /// Comes at once, before the answers to it.
    void selection_changed();
    void report_changed();
    void diagnosis_changed();
    void focus_changed();
    /// By the user, while the report stays the same.
    void focus_moved();
    void stack_changed();
    void frame_changed();
    void pointed_at(Time time);

private:
    bool seems_live() const;
    void poll();
    void load_overview();
    void take_overview();
    void load_report();
    void take_report();
    void take_diagnosis();
    void take_stack();
    void change_selection();
    void set_focus(std::optional<Focus> focus);
    void focus_on_site(std::size_t row);

    Tasks& tasks_;
    std::filesystem::path path_;
    analysis::ReportRequest request_;
    std::optional<Device> device_;
    bool shows_hidden_ = false;

    std::optional<Focus> focus_;
    std::optional<std::size_t> site_row_;
    FrameId frame_;
    /// The site that the user chose, which stays chosen while the table changes around it.
    std::optional<analysis::Site> pinned_;
    /// The same for a focus that is no site, until the selection changes.
    bool keeps_focus_ = false;

    /// What the report and the diagnosis were last asked about.
    std::optional<std::pair<Time, bool>> seen_state_;
    std::optional<std::pair<Time, bool>> diagnosed_state_;
    QElapsedTimer diagnosing_;
    QDeadlineTimer rest_;
    bool live_ = false;
    QTimer poll_timer_;
    QElapsedTimer since_growth_;
    Query<Overview> overview_{tasks_, "Opening the capture", [this] { take_overview(); }};
    Query<analysis::Report> report_{tasks_, "Finding the top sites", [this] { take_report(); }};
    Query<analysis::Diagnosis> diagnosis_{tasks_, "Looking for causes", [this] { take_diagnosis(); }};
    Query<std::vector<analysis::StackFrame>> stack_{tasks_, "Reading the stack", [this] { take_stack(); }};
};

}  // namespace memtide::ui
