#pragma once

#include "model/progress.hpp"
#include "ui/timeline/lane_plot.hpp"

namespace memtide::ui {

/// Marks as lines and phases as bars along the top. Where they crowd, labels and then lines are left out.
void draw_marks(QPainter& painter, const LanePlot& lane, std::span<const Mark> marks, TimeRange view, bool with_labels);

}  // namespace memtide::ui
