#pragma once

#include "ui/plot/time_plot.hpp"

namespace memtide::ui {

/// The whole run in small, with a box around what a plot has in view. Dragging moves the box.
class OverviewStrip : public QWidget {
public:
    explicit OverviewStrip(TimePlot& plot);

    void show_curve(Series curve);

private:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

    void show_stretch(TimeRange range);
    double x_of(Time time) const;
    Time time_at(double x) const;

    TimePlot& plot_;
    Series curve_;
    Time pressed_{};
    /// The drag moves the box, rather than draws a new one.
    bool moves_ = false;
    /// From the start of the view to where it was taken hold of.
    Time grip_{};
    /// One drag is one entry in the history.
    bool remembered_ = false;
};

}  // namespace memtide::ui
