#include <QClipboard>
#include <QDir>
#include <QFileDialog>
#include <QFormLayout>
#include <QGuiApplication>
#include <QPlainTextEdit>

#include "model/error.hpp"
#include "model/text.hpp"
#include "ui/start/job_dialog.hpp"
#include "ui/state/settings.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

constexpr std::array details{Detail::Sampled, Detail::Exact, Detail::Counters};

class LaunchDialog : public JobDialog {
public:
    LaunchDialog(QWidget& parent, Recordings& recordings, const RunInfo* like)
        : JobDialog(parent, recordings, "Launch a job", "&Launch") {
        command_ = add_field("&Command", "python train.py --epochs 3", {}, "&Script…", [this] { browse_script(); });
        folder_ = add_field("&Folder", "", QDir::currentPath(), "&Browse…", [this] {
            const QString folder = QFileDialog::getExistingDirectory(this, "The job's folder", folder_->text());
            folder_->setText(folder.isEmpty() ? folder_->text() : folder);
        });
        environment_ = add_field("&Environment", "NAME=value OTHER='a b'", "PYTHONUNBUFFERED=1");
        environment_->setToolTip("Without PYTHONUNBUFFERED=1, Python holds its output back, and steps arrive late");
        step_ = add_field("S&tep pattern", R"(Output that ends a step, such as: step (\d+))", {});
        mark_ = add_field("&Mark pattern", R"(Output to mark on the timeline, such as: epoch \d+)", {});
        detail_->setCurrentIndex(std::clamp(settings().value("launch/Detail").toInt(), 0, detail_->count() - 1));
        add_row("&Detail", detail_, make_row({detail_}));
        capture_ = add_field("Capture &name", "By default, from the command and the time", {});
        capture_->clear();
        if (like != nullptr) {
            command_->setText(QString::fromStdString(like->command));
            folder_->setText(QString::fromStdString(like->directory));
        }

        name_widget(*equivalent_, "Equivalent command line");
        equivalent_->setReadOnly(true);
        equivalent_->setTabChangesFocus(true);
        use_fixed_font(*equivalent_);
        equivalent_->setFixedHeight(equivalent_->fontMetrics().height() * 4 + 12);
        QPushButton* copy = make_push_button(
            "Cop&y", *this, [this] { QGuiApplication::clipboard()->setText(equivalent_->toPlainText()); });
        add_row("In a terminal", equivalent_, make_row({equivalent_, copy}));
        fill(form_);
        resize(fontMetrics().height() * 46, 0);

        for (QLineEdit* field : fields_) {
            connect(field, &QLineEdit::textChanged, this, &LaunchDialog::refresh);
        }
        connect(detail_, &QComboBox::currentIndexChanged, this, &LaunchDialog::refresh);
        connect(this, &QDialog::accepted, this, &LaunchDialog::remember);
        command_->setFocus();
        command_->selectAll();
        refresh();
    }

private:
    void add_row(const QString& title, QWidget* buddy, QLayout* row) {
        auto* label = new QLabel(title);
        label->setBuddy(buddy);
        form_->addRow(label, row);
    }

    QLineEdit* add_field(const QString& title, const QString& example, const QString& at_first,
                         const QString& button = {}, const std::function<void()>& press = nullptr) {
        auto* field = new QLineEdit;
        name_widget(*field, QString(title).remove('&'));
        field->setPlaceholderText(example);
        field->setText(settings().value("launch/" + field->objectName(), at_first).toString());
        add_row(title, field, press ? make_row({field, make_push_button(button, *this, press)}) : make_row({field}));
        fields_ << field;
        return field;
    }

    void browse_script() {
        const QFileInfo file(QFileDialog::getOpenFileName(this, "The script or program to record", folder_->text()));
        if (file.isFile()) {
            const std::string name = file.fileName().toStdString();
            command_->setText(QString::fromStdString(shell_join(
                file.suffix() == "py" ? std::vector<std::string>{"python3", name} : std::vector{"./" + name})));
            folder_->setText(file.absolutePath());
        }
    }

    Invocation invocation() const override {
        return invocation_of({command_->text(), folder_->text(), environment_->text(), step_->text(), mark_->text(),
                              details.at(static_cast<std::size_t>(detail_->currentIndex())), capture_->text()});
    }

    void refresh() {
        clear_failure();
        try {
            equivalent_->setPlainText(invocation().command_line());
        } catch (const Error& error) {
            equivalent_->clear();
            equivalent_->setPlaceholderText(error.what());
        }
    }

    void remember() const {
        QSettings kept = settings();
        for (const QLineEdit* field : {command_, folder_, environment_, step_, mark_}) {
            kept.setValue("launch/" + field->objectName(),
                          field == command_ || field == environment_ ? without_secrets(field->text()) : field->text());
        }
        kept.setValue("launch/Detail", detail_->currentIndex());
    }

    QFormLayout* form_ = new QFormLayout;
    QList<QLineEdit*> fields_;
    QLineEdit* command_ = nullptr;
    QLineEdit* folder_ = nullptr;
    QLineEdit* environment_ = nullptr;
    QLineEdit* step_ = nullptr;
    QLineEdit* mark_ = nullptr;
    QLineEdit* capture_ = nullptr;
    QComboBox* detail_ = make_choice(
        "Detail", {"Sampled stacks: cheap enough to leave on", "Every allocation: exact, and several times slower",
                   "Counters only: nothing is loaded into the job"});
    QPlainTextEdit* equivalent_ = new QPlainTextEdit;
};

}  // namespace

void open_launch_dialog(QWidget& parent, Recordings& recordings, const RunInfo* like) {
    (new LaunchDialog(parent, recordings, like))->open();
}

}  // namespace memtide::ui
