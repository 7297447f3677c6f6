#pragma once

#include <qcustomplot.h>

#include "analysis/timeline.hpp"
#include "ui/theme.hpp"

namespace memtide::ui {

class CurvePlottable;

/// One lane of the timeline: its axes, its bands and curves, and a legend that doubles as the read-out.
class LanePlot {
public:
    /// Adds a row to the plot's layout, which owns what is drawn.
    LanePlot(QCustomPlot& plot, QCPMarginGroup& margins);

    void show(const analysis::Lane& lane, bool whole_tree);
    /// Fits the height to what is in view. Only the last lane labels the time.
    void set_view(const QCPRange& seconds, bool is_last);

    QCPAxisRect* area() const { return area_; }
    double pixel_of(Time time) const;

    /// With each curve's value at `time`, if one is given.
    void draw_legend(QPainter& painter, std::optional<Time> time) const;
    /// Only if it is within sight of the curves.
    void draw_limit(QPainter& painter) const;
    QStringList read_out(Time time) const;
    /// The explanation of each curve, if `position` is over the legend.
    QString explain_at(QPoint position) const;

private:
    bool has_bands() const;
    int legend_rows() const { return has_bands() ? 2 : 1; }

    QCPAxisRect* area_;
    QString title_;
    std::optional<analysis::Limit> limit_;
    std::vector<CurvePlottable*> curves_;
};

}  // namespace memtide::ui
