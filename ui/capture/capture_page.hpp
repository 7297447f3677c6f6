#pragma once

#include "ui/page.hpp"
#include "ui/state/session.hpp"

namespace memtide::ui {

class Timeline;

/// One capture, live or saved.
class CapturePage : public Page {
public:
    explicit CapturePage(Session& session);

    QList<QAction*> view_actions() const override { return view_actions_; }
    void reload() override { session_.reload(); }
    std::function<void()> plot_saver() override;

private:
    Session& session_;
    Timeline* timeline_;
    QList<QAction*> view_actions_;
    /// The capture's first diagnosis has yet to come.
    bool awaits_verdict_ = false;
};

}  // namespace memtide::ui
