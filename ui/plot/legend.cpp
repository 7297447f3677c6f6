#include "ui/plot/legend.hpp"

#include <QGuiApplication>
#include <QPainter>
#include <QPalette>

namespace memtide::ui {

Legend::Legend(const PlotLane& lane, Time time, QRect room, double highest, int row_height) {
    double stacked = 0;
    for (std::size_t index = 0; index < lane.traces.size(); ++index) {
        const Trace& trace = lane.traces[index];
        const auto point = analysis::point_at(trace.points, time);
        const auto value = static_cast<double>(point.value_or(Point{}).value);
        const double level = trace.is_band ? stacked + value / 2 : value;
        stacked += trace.is_band ? value : 0;
        const int middle = room.bottom() - qRound(room.height() * std::clamp(level / highest, 0.0, 1.0));
        // A line's name stands above the bands that add up to it.
        const int top = middle - (trace.is_band || stacked == 0 ? row_height / 2 : row_height);
        entries_.push_back(
            {index, point ? std::optional(point->value) : std::nullopt, {room.left(), top, room.width(), row_height}});
    }
    std::ranges::stable_sort(entries_, std::greater{}, [](const Entry& entry) { return entry.box.top(); });
    entries_.resize(std::min(entries_.size(), static_cast<std::size_t>(std::max(1, room.height() / row_height))));
    for (int floor = room.bottom(); Entry & entry : entries_) {
        entry.box.moveBottom(std::min(entry.box.bottom(), floor));
        floor = entry.box.top() - 1;
    }
    std::ranges::reverse(entries_);
    for (int ceiling = room.top(); Entry & entry : entries_) {
        entry.box.moveTop(std::max(entry.box.top(), ceiling));
        ceiling = entry.box.bottom() + 1;
    }
}

void Legend::draw(QPainter& painter, const PlotLane& lane) const {
    for (const auto& [index, value, box] : entries_) {
        const CurveStyle& style = lane.traces[index].style;
        const QString size = value ? format_value(*value, lane.unit) : "";
        const QFontMetrics metrics = painter.fontMetrics();
        draw_swatch(painter, style, {box.left(), box.center().y() + 1});
        painter.setPen(QGuiApplication::palette().text().color());
        painter.drawText(box.adjusted(swatch_width, 0, 0, 0), Qt::AlignVCenter,
                         metrics.elidedText(style.name, Qt::ElideLeft,
                                            box.width() - swatch_width - metrics.horizontalAdvance(size) - 6));
        painter.drawText(box, Qt::AlignVCenter | Qt::AlignRight, size);
    }
}

std::optional<std::size_t> Legend::trace_at(QPoint position) const {
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.box.contains(position); });
    return found == entries_.end() ? std::nullopt : std::optional(found->trace);
}

void draw_swatch(QPainter& painter, const CurveStyle& style, QPoint left_middle) {
    const int thickness = style.filled ? 10 : 2;
    painter.fillRect(left_middle.x(), left_middle.y() - thickness / 2, swatch_width - 5, thickness,
                     QBrush(style.colour, style.dashed ? Qt::Dense4Pattern : Qt::SolidPattern));
}

}  // namespace memtide::ui
