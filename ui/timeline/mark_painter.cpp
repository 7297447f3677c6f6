#include "ui/timeline/mark_painter.hpp"

#include <map>

namespace memtide::ui {

void draw_marks(QPainter& painter, const LanePlot& lane, std::span<const Mark> marks, TimeRange view,
                bool with_labels) {
    constexpr int closest_lines = 12;
    constexpr int widest_label = 160;
    const QWidget& plot = *lane.area()->parentPlot();
    const QRect area = lane.area()->rect();
    const QColor ink = plot.palette().text().color();
    const auto x_of = [&](Time time) { return qRound(lane.pixel_of(std::clamp(time, view.from, view.to))); };
    const int height = plot.fontMetrics().height();
    painter.setFont(plot.font());
    painter.setPen(ink);

    // For marks and for phases, which get the second row.
    std::array<int, 2> label_end{area.left() - 1, area.left() - 1};
    const auto add_label = [&](const std::string& label, int x, std::size_t row) {
        if (with_labels && x > label_end.at(row)) {
            const QString text = plot.fontMetrics().elidedText(plain(label), Qt::ElideRight, widest_label);
            const QRect box(x + 1, area.top() + 4 + static_cast<int>(row) * height,
                            plot.fontMetrics().horizontalAdvance(text) + 6, height);
            painter.fillRect(box, with_alpha(plot.palette().base().color(), 190));
            painter.drawText(box, Qt::AlignCenter, text);
            label_end.at(row) = box.right() + 4;
        }
    };
    int last_line = area.left() - closest_lines;
    std::map<std::string_view, Time> open_phases;
    for (const Mark& mark : marks) {
        if (mark.kind == MarkKind::PhaseStart) {
            open_phases.try_emplace(mark.label, mark.time);
        } else if (mark.kind == MarkKind::PhaseEnd) {
            const auto start = open_phases.extract(mark.label);
            if (with_labels && start && start.mapped() <= view.to && mark.time >= view.from) {
                painter.fillRect(x_of(start.mapped()), area.top(), x_of(mark.time) - x_of(start.mapped()) + 1, 3, ink);
                add_label(mark.label, x_of(start.mapped()), 1);
            }
        } else if (mark.time >= view.from && mark.time <= view.to && x_of(mark.time) >= last_line + closest_lines) {
            last_line = x_of(mark.time);
            painter.fillRect(last_line, area.top(), 1, area.height(), with_alpha(ink, 90));
            add_label(mark.label, last_line, 0);
        }
    }
}

}  // namespace memtide::ui
