#include "ui/state/invocation.hpp"

#include <QCoreApplication>
#include <QDateTime>
#include <QDir>
#include <QStandardPaths>

#include "model/command_line.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "secrets/masking.hpp"

namespace memtide::ui {
namespace {

QString quoted(const QStringList& words) {
    std::vector<std::string> plain_words;
    for (const QString& word : words) {
        plain_words.push_back(word.toStdString());
    }
    return QString::fromStdString(shell_join(plain_words));
}

QString with_home(const QString& path) {
    return path == "~" || path.startsWith("~/") ? QDir::homePath() + path.mid(1) : path;
}

/// For captures that have no job's folder to go into.
QString own_folder() {
    const QString folder = QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/memtide";
    QDir().mkpath(folder);
    return folder;
}

QString unused_name(const QDir& folder, const std::string& job) {
    const QString stem = QString::fromStdString(job) + QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss");
    QString name = stem + ".memtide";
    for (int count = 2; folder.exists(name); ++count) {
        name = stem + QString("-%1.memtide").arg(count);
    }
    return name;
}

CommandLine split_field(const std::string& field, const QString& text) {
    if (text.toStdString().find(secrets::mask) != std::string::npos) {
        throw Error(field + ": secrets are not remembered. Type yours in the place of " + std::string(secrets::mask) +
                    ".");
    }
    try {
        return shell_split(text.toStdString());
    } catch (const Error& error) {
        throw Error(field + ": " + error.what() + " .");
    }
}

QStringList assignments_in(const QString& text) {
    const CommandLine line = split_field("Environment", text);
    if (line.needs_shell) {
        throw Error(
            "Environment: nothing is expanded here. Put the value in single quotes, or put the variable in front of "
            "the command.");
    }
    QStringList assignments;
    for (const std::string& word : line.words) {
        if (!is_assignment(word)) {
            throw Error("Environment: '" + elide(word, 40) + "' is not of the form NAME=value.");
        }
        assignments << QString::fromStdString(word);
    }
    return assignments;
}

}  // namespace

QString Invocation::command_line() const {
    QString line = attaches() ? "" : "cd " + quoted({folder}) + " && ";
    for (const QString& assignment : environment) {
        line += assignment.section('=', 0, 0) + '=' + quoted({assignment.section('=', 1)}) + ' ';
    }
    return line + "memtide " + quoted(arguments);
}

Invocation invocation_of(const LaunchPlan& plan) {
    const QDir folder(with_home(plan.folder.trimmed()));
    if (!folder.exists()) {
        throw Error("Folder: " + folder.path().toStdString() + " does not exist.");
    }
    Invocation invocation{.folder = folder.absolutePath(), .environment = assignments_in(plan.environment)};
    CommandLine command = split_field("Command", plan.command);
    // What a shell would set for the command is set for memtide, so that a preloaded allocator is known to it.
    while (!command.needs_shell && !command.words.empty() && is_assignment(command.words.front())) {
        invocation.environment << QString::fromStdString(command.words.front());
        command.words.erase(command.words.begin());
    }
    if (command.words.empty()) {
        throw Error("Type the command to record, such as: python train.py");
    }

    QString name = with_home(plan.capture.trimmed());
    name = name.isEmpty()              ? unused_name(folder, job_name(command.words))
           : name.endsWith(".memtide") ? name
                                       : name + ".memtide";
    invocation.capture = folder.absoluteFilePath(name);
    if (QFileInfo::exists(invocation.capture)) {
        throw Error("Capture: " + name.toStdString() + " exists. Give another name, or none.");
    }
    QStringList& words = invocation.arguments;
    words << "run" << "-o" << name.replace('%', "%%") << "--keep-output";
    for (const auto& [option, pattern] : {std::pair{"--step", plan.step}, std::pair{"--mark", plan.mark}}) {
        words << (pattern.isEmpty() ? QStringList{} : QStringList{option, pattern});
    }
    if (plan.detail != Detail::Sampled) {
        words << (plan.detail == Detail::Exact ? "--exact" : "--no-stacks");
    }
    words << "--";
    for (const std::string& word : command.needs_shell
                                       ? std::vector<std::string>{"sh", "-c", plan.command.trimmed().toStdString()}
                                       : command.words) {
        words << QString::fromStdString(word);
    }
    return invocation;
}

Invocation repeated(Invocation launch) {
    std::vector<std::string> command;
    for (const QString& word : launch.arguments.mid(launch.arguments.indexOf("--") + 1)) {
        command.push_back(word.toStdString());
    }
    const QDir folder = QFileInfo(launch.capture).dir();
    launch.capture = folder.absoluteFilePath(unused_name(folder, job_name(command)));
    launch.arguments[launch.arguments.indexOf("-o") + 1] = QString(launch.capture).replace('%', "%%");
    return launch;
}

Invocation attach_invocation(Pid pid, bool inject) {
    const QDir folder(own_folder());
    const QString capture = folder.absoluteFilePath(unused_name(folder, "pid" + std::to_string(pid.value)));
    const QStringList words{"attach", QString::number(pid.value), "-o", QString(capture).replace('%', "%%")};
    return {inject ? words + QStringList{"--inject"} : words, folder.path(), {}, capture};
}

Invocation demo_invocation() {
    const QString script =
        QDir::cleanPath(QCoreApplication::applicationDirPath() + "/../lib/memtide/demo/image_service.py");
    return invocation_of(
        {.command = quoted({"python3", script, "400"}), .folder = own_folder(), .environment = "PYTHONUNBUFFERED=1"});
}

}  // namespace memtide::ui
