#pragma once

#include <QElapsedTimer>
#include <QWidget>

#include "ui/plot/scene.hpp"
#include "ui/plot/viewport.hpp"

namespace memtide::ui {

class Canvas;

/// Lanes on one time axis. Dragging selects a range and clicking a moment; the wheel zooms; dragging with the right or
/// middle button, or with Shift, pans. Plots that share a viewport are linked.
class TimePlot : public QWidget {
    Q_OBJECT

public:
    TimePlot(const QString& name, Viewport& viewport);
    ~TimePlot() override;

    const Scene& scene() const { return scene_; }
    const Viewport& viewport() const { return viewport_; }
    void show_lanes(std::vector<PlotLane> lanes);
    /// For all of the scene but its lanes.
    void annotate(const std::function<void(Scene&)>& change);
    /// After the viewport has been changed.
    void redraw();
    /// If it is `remembered`, "back" undoes it.
    void navigate(const std::function<void(Viewport&)>& change, bool remembered = true);
    /// Back, forward, zoom in, zoom out and show all. Their shortcuts belong to `owner`.
    QList<QAction*> make_navigation(QWidget& owner);

    /// With `neighbour`, if there is one, where it lies beside this.
    void paint_onto(QPaintDevice& device, TimePlot* neighbour = nullptr);
    /// A point inside the first lane.
    QPoint position_of(Time time) const;
    /// Of the lanes, without their axes.
    std::pair<int, int> horizontal_extent() const;
    /// What the box beside the pointer says.
    QStringList read_out() const;

signals:
    void view_changed();
    void range_chosen(TimeRange range);

private:
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    bool event(QEvent* event) override;

    void show_change();
    const Trace* legend_entry_at(QPoint position) const;
    TimeRange dragged_range(double x) const;

    struct Drag {
        double x = 0;
        /// The view moves on beneath a drag while a capture grows.
        Time time{};
        TimeRange view;
        bool pans = false;
    };

    Viewport& viewport_;
    Scene scene_{.lanes = std::vector<PlotLane>(1)};
    Canvas* canvas_;
    std::optional<Drag> drag_;
    QElapsedTimer since_wheel_;
};

}  // namespace memtide::ui
