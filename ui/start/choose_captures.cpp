#include "ui/start/choose_captures.hpp"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QPushButton>

#include "ui/state/settings.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

QString choose_capture(QWidget& parent) {
    return QFileDialog::getOpenFileName(parent.window(), "Open a capture",
                                        QFileInfo(recent_captures().value(0).path).path(),
                                        "Captures (*.memtide);;All files (*)");
}

QComboBox* add_side(QDialog& dialog, QFormLayout& form, const QString& name, const QString& proposal) {
    QStringList paths;
    std::ranges::transform(recent_captures(), std::back_inserter(paths), &RecentCapture::path);
    QComboBox* choice = make_choice(name, paths);
    choice->setEditable(true);
    choice->setInsertPolicy(QComboBox::NoInsert);
    choice->setCompleter(nullptr);
    choice->setCurrentText(proposal);
    choice->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QPushButton* browse = make_push_button("Browse…", dialog, [&dialog, choice] {
        const QString path = choose_capture(dialog);
        choice->setCurrentText(path.isEmpty() ? choice->currentText() : path);
    });
    name_widget(*browse, "Browse for " + name.toLower());
    auto* label = new QLabel('&' + name);
    label->setBuddy(choice);
    QHBoxLayout* row = make_row({choice, browse});
    row->setStretch(0, 1);
    form.addRow(label, row);
    return choice;
}

}  // namespace

QStringList choose_files(QWidget& parent) {
    return QFileDialog::getOpenFileNames(parent.window(), "Open captures, or files to import",
                                         QFileInfo(recent_captures().value(0).path).path(),
                                         "All files (*);;Captures (*.memtide)");
}

void open_compare_dialog(QWidget& parent, const std::function<void(const QStringList&)>& compare) {
    auto* dialog = new QDialog(&parent);
    name_widget(*dialog, "Compare two runs");
    dialog->setWindowTitle("Compare two runs");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    const QList<RecentCapture> recent = recent_captures();
    const bool reversed = recent.size() < 2 || recent[0].recorded < recent[1].recorded;
    auto* form = new QFormLayout(dialog);
    QComboBox* before = add_side(*dialog, *form, "Before", recent.value(reversed ? 0 : 1).path);
    QComboBox* after = add_side(*dialog, *form, "After", recent.value(reversed ? 1 : 0).path);
    QLabel* failure = make_failure_label("Failure");
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* start = buttons->addButton("&Compare", QDialogButtonBox::AcceptRole);
    name_widget(*start, "Start comparing");
    form->addRow(failure);
    form->addRow(buttons);
    start->setDefault(true);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, [=] {
        for (const QComboBox* side : {before, after}) {
            if (const QString path = side->currentText(); !QFileInfo::exists(path)) {
                return set_failure(
                    *failure,
                    side->objectName() + (path.isEmpty() ? ": choose a capture." : ": there is no file " + path + "."));
            }
        }
        dialog->accept();
        compare({before->currentText(), after->currentText()});
    });
    dialog->resize(dialog->fontMetrics().height() * 46, 0);
    dialog->open();
}

}  // namespace memtide::ui
