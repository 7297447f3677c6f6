#pragma once

#include <QFont>
#include <QRect>

#include "ui/plot/scene.hpp"

class QPainter;

namespace memtide::ui {

/// A lane's title and the names of its traces, in the margin above it.
class Legend {
public:
    Legend() = default;
    /// Where two rows are not enough, the thinnest bands are left out.
    Legend(const PlotLane& lane, const QFont& font, int width);

    int height() const { return rows_ * row_height_; }
    void draw(QPainter& painter, const PlotLane& lane, QPoint corner) const;
    /// An index into the lane's traces. The position counts from the legend's corner.
    std::optional<std::size_t> trace_at(QPoint position) const;

private:
    struct Entry {
        std::size_t trace;
        QRect box;
    };

    QFont font_;
    int row_height_ = 0;
    int rows_ = 1;
    QString title_;
    std::vector<Entry> entries_;
};

/// A block for what is filled, and a line for the rest.
void draw_swatch(QPainter& painter, const CurveStyle& style, QPoint left_middle);
constexpr int swatch_width = 15;

}  // namespace memtide::ui
