#pragma once

#include <QAction>

#include "ui/state/recordings.hpp"
#include "ui/state/session.hpp"

namespace memtide::ui {

/// What can be done to the recording that is on show, whoever started it.
class LiveControls : public QObject {
public:
    LiveControls(QWidget& window, Session& session, Recordings& recordings);

    QList<QAction*> buttons() const { return {mark_, snapshot_, stop_recording_, stop_job_}; }
    QList<QAction*> actions() const { return {mark_, named_mark_, snapshot_, stop_recording_, stop_job_}; }

    /// Asks what is to become of the jobs that the window has started. False if the user would rather stay.
    bool may_close();

private:
    QString capture() const;
    void refresh();
    void ask_to_stop_job();

    QWidget& window_;
    Session& session_;
    Recordings& recordings_;
    QAction* mark_;
    QAction* named_mark_;
    QAction* snapshot_;
    QAction* stop_recording_;
    QAction* stop_job_;
    int marks_ = 0;
};

}  // namespace memtide::ui
