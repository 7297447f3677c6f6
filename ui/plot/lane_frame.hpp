#pragma once

#include <QRect>

#include "ui/plot/legend.hpp"

namespace memtide::ui {

/// Where a lane lies on the canvas, and what its edges stand for.
struct LaneFrame {
    QRect area;
    TimeRange view;
    double highest = 1;
    Legend legend;

    /// Far outside the lane, both stop short of where painting would overflow.
    double x_of(Time time) const {
        return area.left() +
               area.width() * std::clamp(to_seconds(time - view.from) / to_seconds(view.length()), -100.0, 100.0);
    }
    double y_of(double value) const {
        return area.bottom() - area.height() * std::clamp(value / highest, -100.0, 100.0);
    }
    Time time_at(double x) const {
        return view.from + from_seconds(to_seconds(view.length()) *
                                        std::clamp((x - area.left()) / std::max(1, area.width()), 0.0, 1.0));
    }
};

}  // namespace memtide::ui
