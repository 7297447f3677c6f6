#pragma once

#include <qcustomplot.h>

#include "ui/plot/lane_frame.hpp"

namespace memtide::ui {

/// Draws a scene's lanes on one time axis. It takes no input.
class Canvas : public QCustomPlot {
public:
    /// `scene` must outlive it.
    Canvas(const Scene& scene, QWidget* parent);

    /// After the scene's lanes have changed.
    void rebuild();
    /// Fits each lane's height to what is in view.
    void redraw(TimeRange view);
    /// After anything else in the scene has changed, or the pointer has moved.
    void redraw_overlay() { layer("overlay")->replot(); }
    void paint_with(QCPPainter& painter);

    /// One for each lane.
    const std::vector<LaneFrame>& frames() const { return frames_; }
    /// With its legend, or else the nearest.
    std::size_t lane_at(QPoint position) const;
    int least_height() const;

    std::optional<QPoint> pointer;

private:
    void paintEvent(QPaintEvent* event) override;
    void add_lane(const PlotLane& lane);
    void draw_overlay(QPainter& painter) const;

    const Scene& scene_;
    std::vector<LaneFrame> frames_;
    QCPMarginGroup* margins_ = new QCPMarginGroup(this);
};

}  // namespace memtide::ui
