#pragma once

#include "ui/plot/lane_frame.hpp"

// What is drawn over a lane's curves.

namespace memtide::ui {

void draw_selection(QPainter& painter, const LaneFrame& frame, TimeRange selection);
/// Marks as lines. Where they crowd, labels and then lines are left out.
void draw_marks(QPainter& painter, const LaneFrame& frame, std::span<const Mark> marks, bool with_labels);
/// A cross at the bottom.
void draw_events(QPainter& painter, const LaneFrame& frame, std::span<const ProcessEvent> events);
/// The limit if it is within sight, and the forecast as a wedge between its two rates.
void draw_outlook(QPainter& painter, const LaneFrame& frame, const PlotLane& lane);

}  // namespace memtide::ui
