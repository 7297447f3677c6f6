#include <QCheckBox>

#include "model/error.hpp"
#include "ui/start/job_dialog.hpp"
#include "ui/start/process_list.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

constexpr const char* reading_help =
    "The process and its children are read from outside, and are neither changed nor paused. That gives their "
    "timelines, ledger and findings, but not the lines that allocate.";
constexpr const char* injecting_help =
    "One thread of each process pauses briefly to load memtide's probe, which names the lines that allocate from "
    "then on. It stays there afterwards, idle. Where that is not possible, the process is only read.";

class AttachDialog : public JobDialog {
public:
    AttachDialog(QWidget& parent, Recordings& recordings)
        : JobDialog(parent, recordings, "Attach to a process", "&Attach") {
        name_widget(*only_python_, "Only Python");
        list_->setRootIsDecorated(true);
        list_->setExpandsOnDoubleClick(false);
        list_->setSelectionMode(ListView::SingleSelection);
        list_->allow_sorting();
        QLabel* help = make_label("Help", true);
        const auto explain = [this, help] { help->setText(injects() ? injecting_help : reading_help); };
        connect(mode_, &QComboBox::currentIndexChanged, this, explain);
        explain();
        help->setForegroundRole(QPalette::PlaceholderText);
        auto* body = new QVBoxLayout;
        body->addLayout(make_row({search_, only_python_}));
        body->addWidget(list_, 1);
        body->addLayout(make_row({mode_, nullptr}));
        body->addWidget(help);
        fill(body);
        resize(fontMetrics().height() * 56, fontMetrics().height() * 34);

        const auto narrow = [this] {
            refresh();
            list_->expandAll();
            list_->point_to(first_match({}));
        };
        connect(search_, &QLineEdit::textChanged, this, narrow);
        connect(only_python_, &QCheckBox::toggled, this, narrow);
        connect(list_, &ListView::doubleClicked, this, &AttachDialog::start);
        connect(list_, &ListView::chosen, this, &AttachDialog::clear_failure);
        make_action(*search_, {"To the list", {Qt::Key_Down}}, [this] {
            list_->setFocus();
        })->setShortcutContext(Qt::WidgetShortcut);
        connect(&list_->rows(), &RowModel::rowsInserted, this, [this] { grew_ = true; });

        connect(&ps_, &QProcess::finished, this, [this] {
            processes_.update(ps_.readAllStandardOutput());
            failure_ = processes_.empty() ? last_complaint(ps_.readAllStandardError()) : "";
            refresh();
            next_look_.start(1000);
        });
        connect(&ps_, &QProcess::errorOccurred, this, [this] { list_->show_rows({}, last_complaint({})); });
        connect(&next_look_, &QTimer::timeout, this, [this] { ps_.start(memtide_program(), {"ps", "--json"}); });
        next_look_.setSingleShot(true);
        next_look_.start(0);
        refresh();
        search_->setFocus();
    }

    ~AttachDialog() override {
        ps_.disconnect();
        ps_.kill();
        ps_.waitForFinished();
    }

private:
    Invocation invocation() const override {
        if (!list_->selectionModel()->hasSelection()) {
            throw Error("Choose a process first.");
        }
        return attach_invocation({static_cast<std::int32_t>(list_->current_row()->item)}, injects());
    }

    bool injects() const { return mode_->currentIndex() == 1; }

    QModelIndex first_match(const QModelIndex& parent) const {
        const QModelIndex first = list_->rows().index(0, 0, parent);
        return first.isValid() && list_->rows().row_at(first).muted ? first_match(first) : first;
    }

    QModelIndex find_key(const QString& key, const QModelIndex& parent) const {
        QModelIndex found = list_->rows().find(key, parent);
        for (int row = 0; !found.isValid() && row < list_->rows().rowCount(parent); ++row) {
            found = find_key(key, list_->rows().index(row, 0, parent));
        }
        return found;
    }

    void refresh() {
        const QString chosen = list_->selectionModel()->hasSelection() ? list_->current_row()->key : "";
        list_->show_rows(processes_.rows(search_->text(), only_python_->isChecked()),
                         processes_.empty() ? failure_ : "No process matches.");
        if (std::exchange(grew_, false)) {
            list_->expandAll();
        }
        // The choice follows a process to a new parent, and never slips to a neighbour when it ends.
        list_->point_to(searched_ || search_->text().isEmpty() ? find_key(chosen, {}) : first_match({}));
        searched_ = !processes_.empty();
    }

    QLineEdit* search_ = make_search_box("Search by command or pid");
    QCheckBox* only_python_ = new QCheckBox("Only &Python and Jupyter");
    ListView* list_ = new ListView("Running processes", ProcessList::columns());
    QComboBox* mode_ = make_choice("Mode", {"Only read: timelines and findings", "Inject the probe: stacks too"});
    ProcessList processes_;
    QString failure_ = "Reading the processes…";
    bool grew_ = false;
    /// What was typed before the first list came has been applied to it.
    bool searched_ = false;
    QTimer next_look_;
    QProcess ps_;
};

}  // namespace

void open_attach_dialog(QWidget& parent, Recordings& recordings) {
    (new AttachDialog(parent, recordings))->open();
}

}  // namespace memtide::ui
