#pragma once

#include "ui/page.hpp"
#include "ui/state/run_pair.hpp"

namespace memtide::ui {

class PairTimeline;

/// Two runs, before and after.
class ComparePage : public Page {
    Q_OBJECT

public:
    explicit ComparePage(RunPair& pair);

    QList<QAction*> view_actions() const override { return view_actions_; }
    void reload() override { pair_.reload(); }
    std::function<void()> plot_saver() override;

signals:
    /// One run to look at alone, or both the other way round.
    void captures_chosen(const std::vector<std::filesystem::path>& paths);

private:
    QLayout* make_runs_row();
    QLayout* make_selection_row();

    RunPair& pair_;
    PairTimeline* timeline_;
    QList<QAction*> view_actions_;
};

}  // namespace memtide::ui
