#pragma once

#include <QWidget>
#include <memory>

#include "ui/session.hpp"

namespace memtide::ui {

/// Lanes on one time axis. Dragging selects a range and clicking a moment; the wheel zooms; dragging with the right or
/// middle button, or with Shift, pans.
class Timeline : public QWidget {
    Q_OBJECT

public:
    explicit Timeline(Session& session);
    ~Timeline() override;

    /// Below 1 zooms in.
    void zoom(double factor);
    /// By a share of the view; negative goes back in time.
    void pan(double share);
    void show_all();

    TimeRange view() const;
    /// A point inside the first lane.
    QPoint position_of(Time time) const;
    /// The values under the pointer, as the legends show them.
    QStringList read_out() const;

private:
    class Plot;

    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    bool event(QEvent* event) override;

    void follow_capture();
    void zoom_around(Time fixed, double factor);
    void set_view(TimeRange view);
    Time time_at(double x) const;
    TimeRange dragged_range(double x) const;

    struct Drag {
        double x = 0;
        TimeRange view;
        bool pans = false;
    };

    Session& session_;
    Plot* plot_;
    /// The whole capture.
    TimeRange extent_;
    std::optional<Drag> drag_;
};

}  // namespace memtide::ui
