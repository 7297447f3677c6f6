#pragma once

#include <QAction>
#include <QPointer>

#include "ui/state/recordings.hpp"
#include "ui/state/session.hpp"

namespace memtide::ui {

/// What can be done to a recording, whoever started it.
class LiveControls : public QObject {
public:
    LiveControls(QWidget& window, Recordings& recordings);

    /// It may be null. Call it again whenever its overview has changed.
    void follow(Session* session);

    QList<QAction*> icon_buttons() const { return {mark_, snapshot_}; }
    QList<QAction*> text_buttons() const { return {add_stacks_, detach_, stop_recording_, stop_job_}; }
    QList<QAction*> actions() const { return QList{mark_, named_mark_, snapshot_} + text_buttons(); }

    // Each asks what is to become of a job that the window has started. False if the user would rather go back.
    bool may_close();
    bool may_close_tab(const Session& session);
    bool may_run_again(const QString& capture);

private:
    QString capture() const;
    void ask_to_stop_job();
    void add_stacks();

    QWidget& window_;
    QPointer<Session> session_;
    Recordings& recordings_;
    QAction* mark_;
    QAction* named_mark_;
    QAction* snapshot_;
    QAction* add_stacks_;
    QAction* detach_;
    QAction* stop_recording_;
    QAction* stop_job_;
    QHash<QString, int> marks_;
};

}  // namespace memtide::ui
