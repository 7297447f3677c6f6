#pragma once

#include <QProcess>
#include <QTimer>

#include "ui/state/invocation.hpp"
#include "ui/state/tasks.hpp"

namespace memtide::ui {

/// The `memtide` beside this program.
QString memtide_program();

/// The cause that `memtide` gave on its way out.
QString last_complaint(const QByteArray& output);

/// A `memtide run` or `memtide attach` that the window has started. It does not depend on the window: it has a process
/// session of its own, its output goes to a file beside the capture, and it outlives this object.
class Job : public QObject {
    Q_OBJECT

public:
    Job(Tasks& tasks, Invocation invocation, QObject* parent);

    void start();
    const Invocation& invocation() const { return invocation_; }
    bool is_running() const { return process_.state() != QProcess::NotRunning; }
    /// Signals the whole process group. That also works once the recording has been stopped.
    void end(bool kill);

signals:
    /// The capture can be opened.
    void recording();
    /// Instead of `recording`.
    void failed(const QString& reason);
    void finished();

private:
    class Process : public QProcess {
    public:
        /// QProcess would kill it.
        ~Process() override { setProcessState(NotRunning); }
    };

    QString log_path() const;
    void look_for_capture();
    void take_look();
    void fail();

    Invocation invocation_;
    Process process_;
    bool made_log_ = false;
    QTimer next_look_;
    /// Whether the capture opens, and whether memtide was still running before that was tried.
    Query<std::pair<bool, bool>> look_;
};

}  // namespace memtide::ui
