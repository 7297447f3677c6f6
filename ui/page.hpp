#pragma once

#include <QWidget>

namespace memtide::ui {

class Session;

/// What one tab shows.
class Page : public QWidget {
public:
    /// For the View menu. A null one is a separator.
    virtual QList<QAction*> view_actions() const { return {}; }
    virtual void reload() = 0;
    /// Null if it has none.
    virtual std::function<void()> plot_saver() { return nullptr; }
    /// Null unless it shows one run.
    virtual Session* session() { return nullptr; }
};

}  // namespace memtide::ui
