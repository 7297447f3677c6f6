#include "ui/plot/read_out.hpp"

#include <QGuiApplication>
#include <QPainter>
#include <QPalette>

#include "ui/text.hpp"

namespace memtide::ui {

std::vector<ReadOutLine> read_out(const Scene& scene, std::size_t lane, const LaneFrame& frame, Time time) {
    std::vector<ReadOutLine> lines{{scene.axis.describe(time)}};
    std::vector<ReadOutLine> bands;
    const PlotLane& shown = scene.lanes.at(lane);
    const std::int64_t too_thin = std::llround(frame.highest / 200);
    for (const Trace& trace : shown.traces) {
        const auto point = analysis::point_at(trace.points, time);
        if (point && time <= trace.points.back().time + frame.view.length() / 100 &&
            (!trace.is_band || point->value > too_thin)) {
            (trace.is_band ? bands : lines)
                .push_back({trace.style.name, format_value(point->value, shown.unit), trace.style});
        }
    }
    lines.insert(lines.end(), bands.rbegin(), bands.rend());

    constexpr std::size_t most_notes = 3;
    const std::size_t values = lines.size();
    const Time reach = frame.view.length() * 5 / std::max(1, frame.area.width());
    const auto note = [&]<class Item>(const std::vector<Item>& items, const auto& describe) {
        for (auto item = std::ranges::lower_bound(items, time - reach, {}, &Item::time);
             item != items.end() && item->time <= time + reach && lines.size() < values + most_notes; ++item) {
            lines.push_back({describe(*item).left(70)});
        }
    };
    note(scene.marks, [](const Mark& mark) { return plain(mark.label); });
    note(scene.events, [](const ProcessEvent& event) { return event.text; });
    return lines;
}

void draw_read_out(QPainter& painter, std::span<const ReadOutLine> lines, QPoint pointer, const QRect& bounds) {
    const QFontMetrics metrics = painter.fontMetrics();
    int width = 0;
    for (const ReadOutLine& line : lines) {
        width =
            std::max(width, metrics.horizontalAdvance(line.name + line.value) + (line.swatch ? swatch_width + 14 : 0));
    }
    QRect box(pointer + QPoint(14, 8), QSize(width + 12, metrics.height() * static_cast<int>(lines.size()) + 8));
    if (box.right() > bounds.right()) {
        box.moveLeft(std::max(bounds.left(), pointer.x() - 14 - box.width()));
    }
    box.moveTop(std::max(bounds.top(), std::min(box.top(), bounds.bottom() - box.height())));
    const QPalette palette = QGuiApplication::palette();
    painter.setPen(muted_text());
    painter.setBrush(with_alpha(palette.toolTipBase().color(), 240));
    painter.drawRect(box);
    painter.setPen(palette.toolTipText().color());
    QRect row(box.left() + 6, box.top() + 4, width, metrics.height());
    for (const ReadOutLine& line : lines) {
        if (line.swatch) {
            draw_swatch(painter, *line.swatch, {row.left(), row.center().y() + 1});
        }
        painter.drawText(row.adjusted(line.swatch ? swatch_width : 0, 0, 4, 0), Qt::AlignVCenter, line.name);
        painter.drawText(row, Qt::AlignVCenter | Qt::AlignRight, line.value);
        row.translate(0, metrics.height());
    }
}

}  // namespace memtide::ui
