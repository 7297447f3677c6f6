#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "ui/calls/call_text.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/chip.hpp"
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
    return session.selection().at_peak ? "Peak, at " + to
           : !session.selection().from ? "Steady range, " + span
           : range.length() == Time{}  ? "At " + to
                                       : span;
}

QString process_text(const Session& session) {
    const std::vector<Pid>& pids = session.selection().pids;
    return pids.empty()       ? ""
           : pids.size() == 1 ? QString("Process %1").arg(pids.front().value)
                              : QString("%1 processes").arg(pids.size());
}

class SelectionBar : public QWidget {
public:
    explicit SelectionBar(Session& session) : session_(session) {
        filter_->setToolTip("Only stacks with this text in a function, a path or a source line (Ctrl+F)");
        device_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
        filter_->setMaximumWidth(fontMetrics().height() * 14);
        for (const auto measure : {Growth, Live, Peak, Allocated}) {
            measure_->addItem(title_of(measure));
        }
        setLayout(
            make_row({device_, range_, processes_, category_, text_, hidden_, nullptr, filter_, measure_, grouping_}));
        make_action(*this, {"F&ilter", {QKeySequence::Find}}, [this] {
            filter_->setFocus();
            filter_->selectAll();
        });
        make_action(*this, {"&Clear selection", {Qt::Key_Escape}}, [this] {
            filter_->clear();
            session_.clear_selection();
        });

        connect(range_, &Chip::clicked, this, [this] { session_.select_range({}); });
        connect(processes_, &Chip::clicked, this, [this] { session_.select_processes({}); });
        connect(category_, &Chip::clicked, this, [this] { session_.select_category({}); });
        connect(text_, &Chip::clicked, filter_, &QLineEdit::clear);
        connect(hidden_, &Chip::clicked, this, [this] { session_.show_hidden(!session_.shows_hidden()); });
        connect(filter_, &QLineEdit::textChanged, this,
                [this](const QString& text) { session_.select_text(text.trimmed().toStdString()); });
        connect(device_, &QComboBox::activated, this, [this](int index) {
            session_.select_device(session_.overview()->devices.at(static_cast<std::size_t>(index)));
        });
        connect(&session, &Session::overview_changed, this, &SelectionBar::refresh);
        connect(measure_, &QComboBox::activated, this,
                [this](int index) { session_.sort_by(static_cast<analysis::SortBy>(index)); });
        connect(grouping_, &QComboBox::activated, this,
                [this](int index) { session_.group_by(static_cast<analysis::GroupBy>(index)); });
        connect(&session, &Session::selection_changed, this, &SelectionBar::refresh);
        connect(&session, &Session::report_changed, this, &SelectionBar::refresh);
    }

private:
    using enum analysis::SortBy;

    void show_devices() {
        const std::vector<Device> devices =
            session_.overview() != nullptr ? session_.overview()->devices : std::vector<Device>{};
        // A live capture is read anew each second, which must not close the open list.
        if (std::exchange(listed_, devices) != devices) {
            device_->clear();
            for (const Device device : devices) {
                device_->addItem(!device.is_gpu       ? "Host"
                                 : device.gpu         ? QString("GPU %1").arg(device.gpu.value - 1)
                                 : devices.back().gpu ? "All GPUs"
                                                      : "GPU");
            }
        }
        device_->setCurrentIndex(static_cast<int>(std::ranges::find(devices, session_.device()) - devices.begin()));
        device_->setVisible(devices.size() > 1);
    }

    void refresh() {
        show_devices();
        const analysis::ReportRequest& selection = session_.selection();
        const analysis::Report* report = session_.report();
        const QString text = QString::fromStdString(selection.filter.text);
        if (filter_->text().trimmed() != text) {
            filter_->setText(text);
        }
        range_->show_text(range_text(session_), selection.from || selection.at_peak);
        processes_->show_text(process_text(session_));
        category_->show_text(
            selection.filter.category ? capitalised(plain(analysis::describe(*selection.filter.category))) : "");
        text_->show_text(text.isEmpty() ? "" : "“" + text + "”");
        hidden_->show_text(session_.shows_hidden() ? "With hidden sites"
                           : report != nullptr && report->table.hidden
                               ? plain(format_bytes(report->table.hidden->live)) + " hidden"
                               : "");
        grouping_->setCurrentIndex(static_cast<int>(selection.group_by));
        if (report != nullptr) {
            measure_->setCurrentIndex(static_cast<int>(selection.sort_by.value_or(report->query.sort_by)));
            for (const auto measure : {Growth, Peak, Allocated}) {
                enable_item(*measure_, static_cast<int>(measure), !report->query.is_moment(),
                            "This needs a range: drag over the timeline.");
            }
        }
    }

    Session& session_;
    std::vector<Device> listed_;
    QComboBox* device_ = make_choice("Device", {});
    Chip* range_ = new Chip("Range chip",
                            "From the end of warm-up to just before tear-down. Drag over the timeline to select "
                            "another range, or click it for a moment.");
    Chip* processes_ = new Chip("Process chip");
    Chip* category_ = new Chip("Category chip");
    Chip* text_ = new Chip("Text chip");
    Chip* hidden_ = new Chip("Hidden sites chip");
    QLineEdit* filter_ = make_search_box("Filter");
    QComboBox* measure_ = make_choice("Measure", {});
    QComboBox* grouping_ = make_choice("Group by", {"By line", "By function", "By file", "By library", "By stack"});
};

}  // namespace

QWidget* make_selection_bar(Session& session) {
    return new SelectionBar(session);
}

}  // namespace memtide::ui
