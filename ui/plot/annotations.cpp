#include "ui/plot/annotations.hpp"

#include <QGuiApplication>
#include <QPainter>
#include <QPalette>

#include "ui/text.hpp"
#include "wording/limits.hpp"

namespace memtide::ui {
namespace {

/// On a patch of paper, so that it can be read over any band. Returns its box.
QRect draw_note(QPainter& painter, QPoint corner, Qt::Alignment side, const QString& text) {
    QRect box(corner, painter.fontMetrics().size(0, text) + QSize(6, 0));
    box.translate(side.testFlag(Qt::AlignRight) ? -box.width() : 0, 0);
    painter.fillRect(box, with_alpha(QGuiApplication::palette().base().color(), 205));
    painter.drawText(box, Qt::AlignCenter, text);
    return box;
}

void draw_forecast(QPainter& painter, const LaneFrame& frame, const analysis::Forecast& forecast, const Series& curve) {
    const auto start = analysis::point_at(curve, forecast.from);
    if (!start || frame.view.to <= forecast.from || forecast.soonest <= Time{}) {
        return;
    }
    const auto end_for = [&](Time span) {
        const Time until = std::min(frame.view.to - forecast.from, span);
        const double risen = static_cast<double>(forecast.limit.room) * to_seconds(until) / to_seconds(span);
        return QPointF(frame.x_of(forecast.from + until), frame.y_of(static_cast<double>(start->value) + risen));
    };
    const QPointF origin(frame.x_of(forecast.from), frame.y_of(static_cast<double>(start->value)));
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(limit_colour(), 1, Qt::DashLine));
    painter.setBrush(with_alpha(limit_colour(), 60));
    painter.drawPolygon(QPolygonF({origin, end_for(forecast.soonest), end_for(forecast.latest)}));
    painter.restore();
}

bool is_failure(const Mark& mark) {
    return mark.kind == MarkKind::OutOfMemory || mark.kind == MarkKind::Restart;
}

}  // namespace

void draw_selection(QPainter& painter, const LaneFrame& frame, TimeRange selection) {
    const QRect area = frame.area;
    const int left = qRound(frame.x_of(selection.from));
    const int right = qRound(frame.x_of(selection.to));
    if (selection.length() > Time{}) {
        // Fading the rest leaves the selection's colours as the legend has them.
        const QColor veil = with_alpha(QGuiApplication::palette().base().color(), 130);
        painter.fillRect(area & QRect(0, area.top(), std::max(left, 0), area.height()), veil);
        painter.fillRect(area & QRect(right, area.top(), std::max(area.right() + 1 - right, 0), area.height()), veil);
    }
    for (const int x : {left, right}) {
        painter.fillRect(area & QRect(x - 1, area.top(), 2, area.height()), selection_colour());
    }
}

void draw_marks(QPainter& painter, const LaneFrame& frame, std::span<const Mark> marks, bool with_labels) {
    constexpr int closest_lines = 12;
    constexpr int widest_label = 280;
    const QRect area = frame.area;
    const TimeRange view = frame.view;
    const QColor ink = QGuiApplication::palette().text().color();
    const auto x_of = [&](Time time) { return qRound(frame.x_of(std::clamp(time, view.from, view.to))); };
    painter.setPen(ink);

    // For marks, and in a second row for snapshots.
    std::array<int, 2> label_end{area.left() - 1, area.left() - 1};
    const auto add_label = [&](const std::string& label, int x, std::size_t row) {
        if (with_labels && x > label_end.at(row)) {
            const QString text = painter.fontMetrics().elidedText(plain(label), Qt::ElideRight, widest_label);
            // A mark just made lies at the very edge.
            const int width = painter.fontMetrics().horizontalAdvance(text) + 6;
            const bool fits = x + width < area.right();
            if (!fits && x - width < label_end.at(row)) {
                return;
            }
            const QPoint corner(fits ? x + 1 : x - 1,
                                area.top() + 4 + static_cast<int>(row) * painter.fontMetrics().height());
            label_end.at(row) =
                std::max(x, draw_note(painter, corner, fits ? Qt::AlignLeft : Qt::AlignRight, text).right()) + 4;
        }
    };
    int last_line = area.left() - closest_lines;
    Time next_tick = view.from;
    for (const Mark& mark : marks) {
        const bool snapshot = mark.kind == MarkKind::Snapshot;
        if (mark.time > view.to) {
            break;
        }
        if (mark.kind == MarkKind::Collection) {
            // A tick only, since there can be thousands.
            if (with_labels && mark.time >= next_tick && mark.time <= view.to) {
                const int x = x_of(mark.time);
                next_tick = frame.time_at(x + 0.5);
                painter.fillRect(x - 1, area.top(), 2, 5, muted_text());
            }
        } else if (mark.kind != MarkKind::PhaseStart && mark.kind != MarkKind::PhaseEnd && mark.time >= view.from &&
                   mark.time <= view.to &&
                   (snapshot || is_failure(mark) || x_of(mark.time) >= last_line + closest_lines)) {
            last_line = x_of(mark.time);
            painter.fillRect(last_line, area.top(), 1, area.height(),
                             is_failure(mark) ? limit_colour() : with_alpha(ink, snapshot ? 200 : 70));
            add_label(mark.label, last_line, snapshot ? 1 : 0);
        }
    }
}

void draw_events(QPainter& painter, const LaneFrame& frame, std::span<const ProcessEvent> events) {
    const double floor = frame.area.bottom();
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(limit_colour(), 2.5));
    for (const ProcessEvent& event : events) {
        const double x = frame.x_of(event.time);
        painter.drawLine(QPointF(x - 5, floor - 12), QPointF(x + 5, floor - 2));
        painter.drawLine(QPointF(x - 5, floor - 2), QPointF(x + 5, floor - 12));
    }
    painter.restore();
}

void draw_outlook(QPainter& painter, const LaneFrame& frame, const PlotLane& lane) {
    if (const auto curve = std::ranges::find(lane.traces, false, &Trace::is_band);
        lane.forecast && curve != lane.traces.end()) {
        draw_forecast(painter, frame, *lane.forecast, curve->points);
    }
    // Beneath the row of the marks' labels, and on the left, which a growing curve leaves free.
    const int line = painter.fontMetrics().height();
    int top = frame.area.top() + (frame.area.height() > 5 * line ? line + 4 : 0);
    QString text;
    painter.setPen(QPen(limit_colour(), 2, Qt::DashLine));
    if (lane.limit && static_cast<double>(lane.limit->size) <= frame.highest) {
        const int y = qRound(frame.y_of(static_cast<double>(lane.limit->size)));
        painter.drawLine(frame.area.left(), y, frame.area.right(), y);
        top = std::max(top, y);
        text = capitalised(plain(wording::describe(*lane.limit)));
    }
    if (!text.isEmpty()) {
        draw_note(painter, {frame.area.left() + 4, top + 2}, Qt::AlignLeft,
                  painter.fontMetrics().elidedText(text, Qt::ElideMiddle, frame.area.width() - 12));
    }
}

}  // namespace memtide::ui
