#pragma once

#include <QDialog>
#include <QLabel>
#include <QPushButton>

#include "ui/state/recordings.hpp"

namespace memtide::ui {

/// A dialog that starts a recording. It stays open until that has begun, so that a failure can be mended in it.
class JobDialog : public QDialog {
public:
    /// `verb` is on the button that starts it.
    JobDialog(QWidget& parent, Recordings& recordings, const QString& title, const QString& verb);

protected:
    /// Throws an Error that says what to mend.
    virtual Invocation invocation() const = 0;
    /// Puts `body` above the failure and the buttons.
    void fill(QLayout* body);
    void clear_failure();
    void start();

private:
    Recordings& recordings_;
    QLabel* failure_;
    QPushButton* start_;
};

/// With `like`, it has that run's command and folder.
void open_launch_dialog(QWidget& parent, Recordings& recordings, const RunInfo* like = nullptr);
void open_attach_dialog(QWidget& parent, Recordings& recordings);

}  // namespace memtide::ui
