#pragma once

#include <QAction>
#include <QPointer>

#include "ui/page.hpp"
#include "ui/state/session.hpp"

namespace memtide::ui {

/// The ways to take what a page shows out of the window.
class Sharing : public QObject {
public:
    Sharing(QWidget& window, Tasks& tasks);

    /// A null one is a separator.
    const QList<QAction*>& actions() const { return actions_; }
    /// `is_temporary` if the page's capture was imported or merged, and so is kept nowhere.
    void follow(Page& page, bool is_temporary);

private:
    using Writer = std::string (*)(const store::CaptureReader&, const analysis::ReportRequest&);

    /// Unless it is `of_selection`, it is about the whole run, as the verdict is.
    QAction* make_export(const QString& title, const QString& what, const QString& suffix, Writer write,
                         bool of_selection);
    void copy_markdown();
    void save_capture();

    QWidget& window_;
    QPointer<Page> page_;
    QList<QAction*> actions_;
    /// Those that need a page with one run.
    QList<QAction*> of_run_;
    QAction* save_plot_;
    QAction* save_capture_;
    Query<std::string> markdown_;
    /// One for each export, so that none gives up another.
    std::list<Query<bool>> exports_;
    Tasks& tasks_;
};

}  // namespace memtide::ui
