#pragma once

#include "ui/page.hpp"
#include "ui/state/run_pair.hpp"

class QBoxLayout;

namespace memtide::ui {

class PairTimeline;

/// Two runs, or two periods of one, laid out as one run is.
class ComparePage : public Page {
    Q_OBJECT

public:
    ComparePage(Tasks& tasks, const Both<std::filesystem::path>& paths,
                const std::optional<Both<analysis::Period>>& periods);
    ~ComparePage() override;

    RunPair& pair() { return pair_; }
    QList<QAction*> view_actions() const override { return view_actions_; }
    void reload() override { pair_.reload(); }
    std::function<void()> plot_saver() override;

signals:
    /// To look at alone.
    void run_chosen(const std::filesystem::path& path);

private:
    QBoxLayout* make_run_buttons();
    QBoxLayout* make_table_tools();

    RunPair pair_;
    PairTimeline* timeline_;
    QList<QAction*> view_actions_;
};

}  // namespace memtide::ui
