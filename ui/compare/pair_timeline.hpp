#pragma once

#include <QComboBox>

#include "analysis/queries/timeline.hpp"
#include "ui/plot/time_plot.hpp"
#include "ui/state/run_pair.hpp"

class QBoxLayout;

namespace memtide::ui {

/// Two runs on one axis: their footprints overlaid, or side by side with their ledgers.
class PairTimeline : public QWidget {
public:
    explicit PairTimeline(RunPair& pair);
    ~PairTimeline() override;

    /// Overlaid, only the first is shown.
    TimePlot& plot(std::size_t side) const { return *plots_.at(side); }
    QBoxLayout* tools() const { return tools_; }
    void save_picture();

private:
    using Lanes = std::vector<analysis::Lane>;

    bool is_overlaid() const { return arrangement_->currentIndex() == 0; }
    void make_tools();
    void compare_over(TimeRange axis);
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
    QBoxLayout* tools_ = nullptr;
    QComboBox* arrangement_;
    QComboBox* alignment_;
    /// It holds when the two are swapped or read again.
    QString wanted_alignment_;
    std::vector<analysis::SharedMark> marks_;
    std::optional<Both<analysis::Alignment>> aligned_;
    /// Their times lie on the shared axis.
    Query<Both<Lanes>> lanes_;
};

}  // namespace memtide::ui
