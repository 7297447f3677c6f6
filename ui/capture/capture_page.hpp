#pragma once

#include "ui/page.hpp"
#include "ui/state/session.hpp"

class QTabWidget;

namespace memtide::ui {

class Timeline;

/// One capture, live or saved.
class CapturePage : public Page {
    Q_OBJECT

public:
    CapturePage(Tasks& tasks, const std::filesystem::path& path);
    ~CapturePage() override;

    QList<QAction*> view_actions() const override { return view_actions_; }
    void reload() override { session_.reload(); }
    std::function<void()> plot_saver() override;
    Session* session() override { return &session_; }
    /// Draws it beneath this run, and offers to compare the two.
    void show_earlier_run(const std::filesystem::path& path);

signals:
    void periods_chosen(const analysis::Period& one, const analysis::Period& other);
    void comparison_wanted();

private:
    void hide_empty_views();
    void open_on_the_answer();

    Session session_;
    Timeline* timeline_;
    QTabWidget* views_;
    QAction* compare_ = nullptr;
    QList<QAction*> view_actions_;
    bool has_opened_ = false;
};

}  // namespace memtide::ui
