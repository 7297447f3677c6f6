#include "ui/source/editor.hpp"

#include <QFileInfo>
#include <QInputDialog>
#include <QProcess>
#include <QStandardPaths>

#include "model/command_line.hpp"
#include "model/error.hpp"
#include "ui/state/settings.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

QString editor_command() {
    return settings().value("editor").toString().trimmed();
}

void start_editor(const QString& file, int line) {
    if (const QFileInfo info(file); !info.isAbsolute() || !info.isFile()) {
        throw Error("There is no " + file.toStdString() + " on this machine.");
    }
    const QString command = editor_command() + (editor_command().contains("{file}") ? "" : " {file}");
    QStringList words;
    for (const std::string& word : shell_split(command.toStdString()).words) {
        // The file last, so that nothing in its name is replaced.
        words << QString::fromStdString(word).replace("{line}", QString::number(line)).replace("{file}", file);
    }
    if (!QProcess::startDetached(words.value(0), words.mid(1))) {
        throw Error("Cannot start " + words.value(0).toStdString() + ". Choose another under File, Editor.");
    }
}

}  // namespace

bool choose_editor(QWidget& parent) {
    QStringList commands{"code --goto {file}:{line}",    "pycharm --line {line} {file}", "subl {file}:{line}",
                         "kate --line {line} {file}",    "gedit +{line} {file}",         "gvim +{line} {file}",
                         "emacsclient -n +{line} {file}"};
    std::ranges::stable_partition(commands, [](const QString& command) {
        return !QStandardPaths::findExecutable(command.section(' ', 0, 0)).isEmpty();
    });
    if (!editor_command().isEmpty()) {
        commands.removeAll(editor_command());
        commands.prepend(editor_command());
    }
    bool accepted = false;
    const QString command = QInputDialog::getItem(
        parent.window(), "Editor", "The command that opens {file} at {line}:", commands, 0, true, &accepted);
    if (accepted) {
        settings().setValue("editor", command);
    }
    return accepted && !editor_command().isEmpty();
}

void open_in_editor(QWidget& parent, const QString& file, int line) {
    try {
        if (!editor_command().isEmpty() || choose_editor(parent)) {
            start_editor(file, line);
        }
    } catch (const Error& error) {
        show_failure(parent, plain(error.what()));
    }
}

}  // namespace memtide::ui
