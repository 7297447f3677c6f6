#include "ui/state/job.hpp"

#include <unistd.h>

#include <QCoreApplication>
#include <QFile>
#include <csignal>

#include "analysis/queries/scope.hpp"
#include "model/error.hpp"
#include "ui/text.hpp"

namespace memtide::ui {

QString memtide_program() {
    return QCoreApplication::applicationDirPath() + "/memtide";
}

QString last_complaint(const QByteArray& output) {
    const QByteArray line = output.trimmed().split('\n').last();
    const QByteArray lead = "memtide: ";
    return line.isEmpty() ? "Cannot run " + memtide_program()
                          : capitalised(plain(line.mid(line.startsWith(lead) ? lead.size() : 0).toStdString()));
}

Job::Job(Tasks& tasks, Invocation invocation, QObject* parent)
    : QObject(parent),
      invocation_(std::move(invocation)),
      look_(tasks, "Starting the recording", [this] { take_look(); }) {
    next_look_.setSingleShot(true);
    next_look_.setInterval(100);
    connect(&next_look_, &QTimer::timeout, this, &Job::look_for_capture);
    connect(&process_, &QProcess::finished, this, &Job::finished);
}

QString Job::log_path() const {
    return invocation_.capture + ".log";
}

void Job::start() {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const QString& assignment : invocation_.environment) {
        environment.insert(assignment.section('=', 0, 0), assignment.section('=', 1));
    }
    environment.insert("PWD", invocation_.folder);
    process_.setProcessEnvironment(environment);
    process_.setWorkingDirectory(invocation_.folder);
    process_.setStandardInputFile(QProcess::nullDevice());
    process_.setProcessChannelMode(QProcess::MergedChannels);
    if (!invocation_.attaches()) {
        QFile log(log_path());
        made_log_ = !log.exists();
        if (!log.open(QFile::Append, QFile::ReadOwner | QFile::WriteOwner)) {
            return emit failed("Cannot write " + log_path() + ": " + log.errorString() +
                               ". Choose another place for the capture.");
        }
        process_.setStandardOutputFile(log_path(), QFile::Append);
    }
    // Away from the terminal that the window came from, and so from its Ctrl-C.
    process_.setChildProcessModifier([] { setsid(); });
    process_.start(memtide_program(), invocation_.arguments);
    next_look_.start();
}

void Job::end(bool kill) {
    if (const auto group = static_cast<pid_t>(process_.processId()); group > 0) {
        ::kill(-group, kill ? SIGKILL : SIGTERM);
    }
}

void Job::look_for_capture() {
    look_.ask([path = path_of(invocation_.capture), running = is_running()](const std::stop_token& stop) {
        try {
            // Until it holds a process, a job that fails to start can still take it away again.
            return std::pair(!store::CaptureReader(path, stop).images().empty(), running);
        } catch (const Error&) {
            return std::pair(false, running);
        }
    });
}

void Job::take_look() {
    const auto [opens, was_running] = look_.answer() ? *look_.answer() : std::pair(false, true);
    if (opens) {
        emit recording();
    } else if (was_running) {
        next_look_.start();
    } else {
        fail();
    }
}

void Job::fail() {
    QByteArray output = process_.isReadable() ? process_.readAll() : QByteArray();
    if (QFile log(log_path()); !invocation_.attaches() && log.open(QFile::ReadOnly)) {
        log.seek(std::max<qint64>(0, log.size() - 4096));
        output = log.readAll();
        if (made_log_) {
            log.remove();
        }
    }
    emit failed(last_complaint(output));
}

}  // namespace memtide::ui
