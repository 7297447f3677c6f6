#include "ui/live_controls.hpp"

#include <QInputDialog>
#include <QMessageBox>
#include <QPushButton>

#include "analysis/queries/describe.hpp"
#include "model/text.hpp"
#include "ui/icons.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

/// The index of the answer, or -1 for Cancel. The first is the default.
qsizetype ask(QWidget& window, const QString& question, const QStringList& answers) {
    QMessageBox box(QMessageBox::Question, "memtide", question, QMessageBox::Cancel, &window);
    box.setTextFormat(Qt::PlainText);
    QList<QAbstractButton*> buttons;
    for (const QString& answer : answers) {
        buttons << box.addButton(answer, QMessageBox::ActionRole);
        name_widget(*buttons.last(), QString(answer).remove('&'));
    }
    box.setDefaultButton(qobject_cast<QPushButton*>(buttons.first()));
    box.exec();
    return buttons.indexOf(box.clickedButton());
}

}  // namespace

LiveControls::LiveControls(QWidget& window, Recordings& recordings)
    : window_(window),
      recordings_(recordings),
      mark_(
          make_action(window, {"&Mark now", {Qt::Key_M}, "Put a mark on the timeline", icon_of(Icon::Mark)},
                      [this] { recordings_.order(capture(), {"mark", QString("mark %1").arg(++marks_[capture()])}); })),
      named_mark_(make_action(window, {"Mark with a &label…", {Qt::SHIFT | Qt::Key_M}},
                              [this] {
                                  const QString path = capture();
                                  const QString label = QInputDialog::getText(&window_, "Mark", "Label:").trimmed();
                                  if (!label.isEmpty()) {
                                      recordings_.order(path, {"mark", label});
                                  }
                              })),
      snapshot_(make_action(
          window, {"S&napshot now", {Qt::Key_S}, "Keep what is live at this very moment", icon_of(Icon::Snapshot)},
          [this] { recordings_.order(capture(), {"snapshot"}); })),
      add_stacks_(make_action(window,
                              {"Add s&tacks",
                               {Qt::CTRL | Qt::Key_I},
                               "Pause the job briefly to load the probe, and go on in a new capture that has lines",
                               icon_of(Icon::Attach)},
                              [this] { add_stacks(); })),
      detach_(make_action(
          window,
          {"&Detach", {Qt::CTRL | Qt::Key_Period}, "Finish the capture. The job runs on", icon_of(Icon::StopRecording)},
          [this] { recordings_.order(capture(), {"stop"}); })),
      stop_recording_(make_action(window,
                                  {"Stop &recording",
                                   {Qt::CTRL | Qt::Key_Period},
                                   "Finish the capture. The job runs on",
                                   icon_of(Icon::StopRecording)},
                                  [this] { recordings_.order(capture(), {"stop"}); })),
      stop_job_(make_action(window,
                            {"Stop &job…", {Qt::CTRL | Qt::Key_K}, "End the job itself", icon_of(Icon::StopJob)},
                            [this] { ask_to_stop_job(); })) {
    connect(&recordings, &Recordings::order_failed, this,
            [this](const QString& reason) { show_failure(window_, reason); });
}

QString LiveControls::capture() const {
    return name_of_path(session_->path());
}

void LiveControls::follow(Session* session) {
    session_ = session;
    const Overview* overview = session != nullptr ? session->overview() : nullptr;
    const bool is_live = overview != nullptr && session->is_live();
    for (QAction* action : {mark_, named_mark_, snapshot_}) {
        action->setEnabled(is_live);
    }
    detach_->setEnabled(is_live && overview->run.attached);
    stop_recording_->setEnabled(is_live && !overview->run.attached);
    const Job* job = overview != nullptr ? recordings_.job_of(capture()) : nullptr;
    stop_job_->setEnabled(is_live || (job != nullptr && !job->invocation().attaches()));
    // Only of a job that was attached to from here is the pid known to be this machine's.
    add_stacks_->setEnabled(is_live && job != nullptr && job->invocation().attaches() &&
                            overview->run.detail == Detail::Counters);
}

void LiveControls::add_stacks() {
    Job& job = recordings_.add(attach_invocation(session_->overview()->processes.front().pid, true));
    connect(&job, &Job::recording, this, [this, old = capture()] { recordings_.order(old, {"stop"}); });
    connect(&job, &Job::failed, this, [this](const QString& reason) { show_failure(window_, reason); });
    job.start();
}

bool LiveControls::may_close_tab(const Session& session) {
    const QString path = name_of_path(session.path());
    if (!session.is_live() || recordings_.job_of(path) == nullptr) {
        return true;
    }
    const qsizetype answer =
        ask(window_, "This job is still being recorded.", {"&Stop recording only", "&End the job"});
    if (answer >= 0) {
        answer == 0 ? recordings_.order(path, {"stop"}) : recordings_.end_job(path, false);
    }
    return answer >= 0;
}

bool LiveControls::may_run_again(const QString& capture) {
    if (const Job* job = recordings_.job_of(capture); job == nullptr || job->invocation().attaches()) {
        return true;
    }
    const qsizetype answer = ask(window_, "This run has not ended yet.", {"&End it", "&Run beside it"});
    if (answer == 0) {
        recordings_.end_job(capture, false);
    }
    return answer >= 0;
}

void LiveControls::ask_to_stop_job() {
    const QString path = capture();
    const qsizetype answer =
        ask(window_,
            "Stop " + plain(elide(analysis::short_command(session_->overview()->run.command), 80)) +
                " and its children?\n\nEnding sends SIGTERM, which lets a job save its work. Killing does not.",
            {"&End it", "&Kill it"});
    if (answer >= 0) {
        recordings_.end_job(path, answer == 1);
    }
}

bool LiveControls::may_close() {
    QStringList captures;
    QString names;
    for (const Job* job : recordings_.running()) {
        captures << job->invocation().capture;
        const QStringList& words = job->invocation().arguments;
        names += "\n" + plain((job->invocation().attaches() ? "process " + words.at(1)
                                                            : words.mid(words.indexOf("--") + 1).join(' '))
                                  .left(120)
                                  .toStdString());
    }
    if (captures.isEmpty()) {
        recordings_.finish_orders();
        return true;
    }
    const qsizetype answer = ask(window_,
                                 (captures.size() == 1 ? "A job is still running. What is to become of it?\n"
                                                       : "Some jobs are still running. What is to become of them?\n") +
                                     names,
                                 {"&Keep recording", "&Stop recording only", "&End the job"});
    // A recording that has been stopped already, or has finished meanwhile, is no failure.
    const QSignalBlocker quiet(recordings_);
    for (const QString& path : answer > 0 ? captures : QStringList{}) {
        answer == 1 ? recordings_.order(path, {"stop"}) : recordings_.end_job(path, false);
    }
    recordings_.finish_orders();
    return answer >= 0;
}

}  // namespace memtide::ui
