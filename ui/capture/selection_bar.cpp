#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "ui/calls/call_text.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/chip.hpp"
#include "ui/widgets/device_choice.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

QString range_text(const Session& session) {
    if (session.report() == nullptr) {
        return "";
    }
    const TimeRange range = session.report()->query.range;
    const QString to = plain(format_time(range.to));
    const QString span = range.length() == Time{} ? to : plain(format_time(range.from)) + " – " + to;
    return session.selection().period()            ? plain(session.selection().period()->name)
           : session.selection().request().at_peak ? "Peak, at " + to
           : !session.selection().request().from   ? "Steady range, " + span
           : range.length() == Time{}              ? "At " + to
                                                   : span;
}

QString process_text(const Session& session) {
    const std::vector<Pid>& pids = session.selection().request().pids;
    return pids.empty()       ? ""
           : pids.size() == 1 ? QString("Process %1").arg(pids.front().value)
                              : QString("%1 processes").arg(pids.size());
}

class Chips : public QWidget {
public:
    explicit Chips(Session& session) : session_(session) {
        Selection& selection = session.selection();
        setLayout(make_row({device_, range_, processes_, category_, hidden_}));
        // Many chips must not widen the window.
        setMinimumWidth(1);
        make_action(*this, {"&Clear selection", {Qt::Key_Escape}}, [&selection] { selection.clear(); });
        make_action(*this, {"&Undo hiding", {QKeySequence::Undo}}, [&selection] { selection.show_again(1); });
        connect(range_, &Chip::clicked, this, [&selection] { selection.select_range({}); });
        connect(processes_, &Chip::clicked, this, [&selection] { selection.select_processes({}); });
        connect(category_, &Chip::clicked, this, [&selection] { selection.select_category({}); });
        connect(hidden_, &Chip::clicked, this, [&selection] {
            selection.request().filter.hidden.empty() ? selection.show_saved_hidden(!selection.shows_saved_hidden())
                                                      : selection.show_again(SIZE_MAX);
        });
        connect(device_, &QComboBox::activated, this,
                [this, &selection](int index) { selection.select_device(device_->device_at(index)); });
        connect(&session, &Session::overview_changed, this, &Chips::refresh);
        connect(&session, &Session::report_changed, this, &Chips::refresh);
        connect(&selection, &Selection::changed, this, &Chips::refresh);
    }

private:
    void refresh() {
        device_->show_devices(session_.overview() != nullptr ? session_.overview()->devices : std::vector<Device>{},
                              session_.device());
        const analysis::ReportRequest& request = session_.selection().request();
        const analysis::Report* report = session_.report();
        range_->show_text(range_text(session_), request.from || request.at_peak);
        processes_->show_text(process_text(session_));
        category_->show_text(request.filter.category ? capitalised(plain(analysis::describe(*request.filter.category)))
                                                     : "");
        hidden_->show_text(report != nullptr && report->table.hidden
                               ? plain(format_bytes(report->table.hidden->live)) + " hidden"
                           : session_.selection().shows_saved_hidden() ? "With hidden sites"
                                                                       : "");
    }

    Session& session_;
    DeviceChoice* device_ = new DeviceChoice;
    Chip* range_ = new Chip("Range chip",
                            "From the end of warm-up to just before tear-down. Drag over the timeline to select "
                            "another range, or click it for a moment.");
    Chip* processes_ = new Chip("Process chip");
    Chip* category_ = new Chip("Category chip");
    Chip* hidden_ = new Chip("Hidden sites chip");
};

class TableTools : public QWidget {
public:
    explicit TableTools(Session& session) : session_(session) {
        Selection& selection = session.selection();
        filter_->setToolTip("Only stacks with this text in a function, a path or a source line (Ctrl+F)");
        filter_->setFixedWidth(fontMetrics().height() * 8);
        for (const auto measure : {Growth, Live, Peak, Allocated}) {
            measure_->addItem(title_of(measure));
        }
        setLayout(make_row({filter_, measure_, grouping_}));
        make_action(*this, {"F&ilter", {QKeySequence::Find}}, [this] {
            filter_->setFocus();
            filter_->selectAll();
        });
        connect(filter_, &QLineEdit::textChanged, this,
                [&selection](const QString& text) { selection.select_text(text.trimmed().toStdString()); });
        connect(measure_, &QComboBox::activated, this,
                [&selection](int index) { selection.sort_by(static_cast<analysis::SortBy>(index)); });
        connect(grouping_, &QComboBox::activated, this,
                [&selection](int index) { selection.group_by(static_cast<analysis::GroupBy>(index)); });
        connect(&selection, &Selection::changed, this, &TableTools::refresh);
        connect(&session, &Session::report_changed, this, &TableTools::refresh);
    }

private:
    using enum analysis::SortBy;

    void refresh() {
        const analysis::ReportRequest& request = session_.selection().request();
        if (const QString text = QString::fromStdString(request.filter.text); filter_->text().trimmed() != text) {
            filter_->setText(text);
        }
        grouping_->setCurrentIndex(static_cast<int>(request.group_by));
        if (const analysis::Report* report = session_.report()) {
            measure_->setCurrentIndex(static_cast<int>(request.sort_by.value_or(report->query.sort_by)));
            for (const auto measure : {Growth, Peak, Allocated}) {
                enable_item(*measure_, static_cast<int>(measure), !report->query.is_moment(),
                            "This needs a range: drag over the timeline.");
            }
        }
    }

    Session& session_;
    QLineEdit* filter_ = make_search_box("Filter");
    QComboBox* measure_ = make_choice("Measure", {});
    QComboBox* grouping_ = make_choice("Group by", {"By line", "By function", "By file", "By library", "By stack"});
};

}  // namespace

QWidget* make_chips(Session& session) {
    return new Chips(session);
}

QWidget* make_table_tools(Session& session) {
    return new TableTools(session);
}

}  // namespace memtide::ui
