#pragma once

#include <QComboBox>

#include "analysis/queries/timeline.hpp"
#include "ui/plot/time_plot.hpp"
#include "ui/state/run_pair.hpp"

namespace memtide::ui {

/// Two runs on one axis: side by side with their ledgers, or their footprints overlaid.
class PairTimeline : public QWidget {
public:
    explicit PairTimeline(RunPair& pair);
    ~PairTimeline() override;

    /// Overlaid, only the first is shown.
    TimePlot& plot(std::size_t side) const { return *plots_.at(side); }
    void save_picture();

private:
    using Lanes = std::vector<analysis::Lane>;

    bool is_overlaid() const { return arrangement_->currentIndex() == 1; }
    void compare_at(Time axis);
    void offer_alignments();
    void align();
    void load_lanes();
    void show_lanes();
    void show_moments();
    std::vector<PlotLane> overlaid() const;

    RunPair& pair_;
    Viewport viewport_;
    Both<TimePlot*> plots_;
    QWidget* area_ = new QWidget;
    QComboBox* arrangement_;
    QComboBox* alignment_;
    /// It holds for the next pair too, if that has it.
    QString wanted_alignment_;
    std::vector<analysis::SharedMark> marks_;
    std::optional<Both<analysis::Alignment>> aligned_;
    /// Their times lie on the shared axis.
    Query<Both<Lanes>> lanes_;
};

}  // namespace memtide::ui
