#pragma once

#include <QRect>

#include "ui/plot/scene.hpp"

class QPainter;

namespace memtide::ui {

/// The names and values of a lane's traces, at its right edge, each as near to its trace as there is room.
class Legend {
public:
    Legend() = default;
    /// The values are those at `time`. `highest` is the value at the top of `room`.
    Legend(const PlotLane& lane, Time time, QRect room, double highest, int row_height);

    void draw(QPainter& painter, const PlotLane& lane) const;
    /// An index into the lane's traces.
    std::optional<std::size_t> trace_at(QPoint position) const;

private:
    struct Entry {
        std::size_t trace;
        std::optional<std::int64_t> value;
        QRect box;
    };

    std::vector<Entry> entries_;
};

/// A block for what is filled, and a line for the rest.
void draw_swatch(QPainter& painter, const CurveStyle& style, QPoint left_middle);
constexpr int swatch_width = 15;

}  // namespace memtide::ui
