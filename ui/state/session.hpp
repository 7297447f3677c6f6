#pragma once

#include <QDeadlineTimer>

#include "ui/state/chosen_code.hpp"
#include "ui/state/live_poll.hpp"
#include "ui/state/overview.hpp"
#include "ui/state/selection.hpp"

namespace memtide::ui {

/// One open capture, and the answers about its selection. Views change the selection and redraw on the signals; none
/// talks to another.
class Session : public QObject {
    Q_OBJECT

public:
    Session(Tasks& tasks, std::filesystem::path path);

    /// Reads everything again, and keeps the selection.
    void reload();

    void choose_site(std::size_t row);
    void choose(Focus focus);
    /// The line that adds to it, or else the stack that made most of its bytes.
    void choose_holder(const analysis::HolderRow& row);
    /// Points the timeline at a moment, without selecting it.
    void point_at(Time time) { emit pointed_at(time); }

    Tasks& tasks() const { return tasks_; }
    const std::filesystem::path& path() const { return path_; }
    Selection& selection() { return selection_; }
    const Selection& selection() const { return selection_; }
    ChosenCode& code() { return code_; }
    /// With all that is hidden.
    analysis::ReportRequest request() const;
    analysis::Suppressions saved_hidden() const;
    Device device() const;
    const Overview* overview() const { return overview_.answer().get(); }
    const analysis::Report* report() const { return report_.answer().get(); }
    /// Of the whole tree over its working range, whatever is selected.
    const analysis::Diagnosis* diagnosis() const { return diagnosis_.answer().get(); }
    /// The first finding, if it is growth or a failure.
    const analysis::Finding* culprit() const;
    QString why_no_report() const { return overview() != nullptr ? report_.why_missing() : overview_.why_missing(); }
    QString why_no_diagnosis() const {
        return overview() != nullptr ? diagnosis_.why_missing() : overview_.why_missing();
    }
    /// The chosen code's row in the report, if it is a site.
    std::optional<std::size_t> site_row() const { return site_row_; }
    bool is_live() const { return overview() != nullptr && poll_.is_live(); }
    /// Reloading resumes it, and so does a new selection.
    bool is_paused() const { return poll_.is_paused(); }

    /// Asks `work(scope, query)` about the selection as the report has resolved it.
    template <class Answer, class Work>
    void ask(Query<Answer>& query, Work work) const {
        ask_about(extract(), query, std::move(work));
    }

signals:
    void overview_changed();
    void report_changed();
    void diagnosis_changed();
    /// By the user, while the report stays the same.
    void focus_moved();
    void pointed_at(Time time);

private:
    std::optional<Extract> extract() const;
    void load_overview();
    void take_overview();
    void take_selection();
    void load_report();
    void take_report();
    void load_diagnosis();
    void take_diagnosis();
    void focus_on_site(std::size_t row);

    Tasks& tasks_;
    std::filesystem::path path_;
    Selection selection_;
    ChosenCode code_{tasks_};
    LivePoll poll_{tasks_, [this] { return tasks_.running_count() == (diagnosis_.is_pending() ? 1 : 0); }};
    std::optional<std::size_t> site_row_;
    /// A focus that is no site stays until the selection changes.
    bool keeps_focus_ = false;

    /// What the diagnosis was last asked about.
    std::optional<std::tuple<Time, bool, analysis::Suppressions>> diagnosed_;
    QElapsedTimer diagnosing_;
    QDeadlineTimer rest_;
    Query<Overview> overview_{tasks_, "Opening the capture", [this] { take_overview(); }};
    Query<analysis::Report> report_{tasks_, "Finding the top sites", [this] { take_report(); }};
    Query<analysis::Diagnosis> diagnosis_{tasks_, "Looking for causes", [this] { take_diagnosis(); }};
};

}  // namespace memtide::ui
