#pragma once

#include <QElapsedTimer>
#include <QTimer>
#include <filesystem>

#include "analysis/report.hpp"
#include "analysis/timeline.hpp"
#include "ui/latest_query.hpp"

namespace memtide::ui {

struct Overview {
    RunInfo run;
    std::vector<analysis::Process> processes;
    std::vector<Mark> marks;
};

struct Excerpt {
    Frame frame;
    std::vector<SourceLine> lines;
};

/// One open capture, what is selected in it, and the answers for that selection. Views change the selection here and
/// redraw on the signals; none talks to another.
class Session : public QObject {
    Q_OBJECT

public:
    Session();

    void open(const std::filesystem::path& path);

    /// A moment is a range of no length. Nothing means the steady range.
    void select_range(std::optional<TimeRange> range);
    void select_peak();
    void select_process(std::optional<Pid> pid);
    void group_by(analysis::GroupBy grouping);
    void sort_by(analysis::SortBy order);
    /// Also selects its range, its process if it has just one, and its site.
    void select_finding(std::size_t row);
    void select_site(std::size_t row);
    void select_frame(std::size_t row);
    /// What the timeline shows, and across how many pixels.
    void set_view(TimeRange range, int pixels);

    const std::filesystem::path& path() const { return path_; }
    const std::optional<Overview>& overview() const { return overview_; }
    const std::vector<analysis::Lane>& lanes() const { return lanes_; }
    const std::optional<analysis::Report>& report() const { return report_; }
    /// Of the whole tree over its working range, whatever is selected.
    const std::optional<analysis::Diagnosis>& diagnosis() const { return diagnosis_; }
    const std::vector<analysis::StackFrame>& stack() const { return stack_; }
    const std::optional<Excerpt>& excerpt() const { return excerpt_; }
    std::optional<Pid> process() const { return request_.pid; }
    analysis::GroupBy grouping() const { return request_.group_by; }
    std::optional<std::size_t> site_row() const { return site_row_; }
    std::optional<std::size_t> frame_row() const { return frame_row_; }
    /// The capture has grown within the last few seconds.
    bool is_live() const;
    bool is_busy() const;

signals:
    /// Another capture is being opened, and every answer has been emptied.
    void cleared();
    void overview_changed();
    void lanes_changed();
    void report_changed();
    void diagnosis_changed();
    void process_changed();
    void stack_changed();
    void excerpt_changed();
    void failed(const QString& reason);
    /// Every view has its answer.
    void settled();

private:
    /// `ask` runs in the background on a reader of its own, and `take` gets its result on this thread.
    template <class Ask, class Take>
    void query(LatestQuery& kind, Ask ask, Take take);
    void note_answer();

    void load_overview();
    void load_lanes();
    void load_report();
    void load_diagnosis();
    void take_report(analysis::Report report);
    void clear_stack();

    std::filesystem::path path_;
    analysis::ReportRequest request_;
    std::optional<TimeRange> view_;
    int view_pixels_ = 0;

    std::optional<Overview> overview_;
    std::vector<analysis::Lane> lanes_;
    std::optional<analysis::Report> report_;
    std::optional<analysis::Diagnosis> diagnosis_;
    std::vector<analysis::StackFrame> stack_;
    std::optional<Excerpt> excerpt_;
    std::optional<std::size_t> site_row_;
    std::optional<std::size_t> frame_row_;
    StackId shown_stack_;
    /// While a live capture refreshes the table, the chosen site stays chosen.
    bool keep_site_ = false;
    /// A finding's site, to be chosen when the next report comes.
    std::optional<Frame> wanted_site_;

    QTimer refresh_;
    QElapsedTimer since_growth_;
    LatestQuery overview_query_{*this, [this] { note_answer(); }};
    LatestQuery lanes_query_{*this, [this] { note_answer(); }};
    LatestQuery report_query_{*this, [this] { note_answer(); }};
    LatestQuery diagnosis_query_{*this, [this] { note_answer(); }};
    LatestQuery stack_query_{*this, [this] { note_answer(); }};
    LatestQuery excerpt_query_{*this, [this] { note_answer(); }};
};

}  // namespace memtide::ui
