#pragma once

#include "ui/plot/lane_frame.hpp"

namespace memtide::ui {

struct ReadOutLine {
    QString name;
    QString value;
    std::optional<CurveStyle> swatch;
};

/// The time, the lane's values then, and the marks and events within a few pixels.
std::vector<ReadOutLine> read_out(const Scene& scene, std::size_t lane, const LaneFrame& frame, Time time);

/// In a box beside the pointer, inside `bounds`.
void draw_read_out(QPainter& painter, std::span<const ReadOutLine> lines, QPoint pointer, const QRect& bounds);

}  // namespace memtide::ui
