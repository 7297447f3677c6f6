#include "ui/plot/curve_plottable.hpp"

namespace memtide::ui {

void CurvePlottable::draw(QCPPainter* painter) {
    if (is_band()) {
        return draw_band(*painter);
    }
    const QPolygonF line = outline();
    if (style.filled) {
        fill_under(*painter, line);
    }
    painter->setAntialiasing(true);
    // A wider pen would leave Qt's fast path.
    painter->setPen(
        QPen(style.colour, 1 / painter->device()->devicePixelRatioF(), style.dashed ? Qt::DashLine : Qt::SolidLine));
    painter->drawPolyline(line);
    for (int pass = 1;
         pass <= qRound(painter->device()->devicePixelRatioF()) && (style.filled || line.size() < clipRect().width());
         ++pass) {
        painter->drawPolyline(line.translated(0, 0.6 / pass));
    }
    if (line.size() == 1) {
        painter->drawEllipse(line.front(), 2, 2);
    }
}

QPolygonF CurvePlottable::outline() const {
    QPolygonF line;
    const auto x_of = [&](const Point& point) { return keyAxis()->coordToPixel(to_seconds(point.time)); };
    const QCPRange range = keyAxis()->range();
    const auto shown = analysis::points_around(points, {from_seconds(range.lower), from_seconds(range.upper)});
    for (auto next = shown.begin(); next != shown.end();) {
        const double x = x_of(*next);
        Point column = *next;
        for (++next; next != shown.end() && std::floor(x_of(*next)) == std::floor(x); ++next) {
            column = {next->time, next->value, std::min(column.min, next->min), std::max(column.max, next->max)};
        }
        for (const std::int64_t value : {column.max, column.min, column.value}) {
            const QPointF corner(x, valueAxis()->coordToPixel(static_cast<double>(value)));
            if (line.isEmpty() || line.back() != corner) {
                line << corner;
            }
        }
    }
    return line;
}

void CurvePlottable::fill_under(QCPPainter& painter, const QPolygonF& line) const {
    const QRect area = clipRect();
    std::vector<double> tops(static_cast<std::size_t>(area.width()), area.bottom() + 1);
    for (qsizetype index = 1; index < line.size(); ++index) {
        const QPointF from = line[index - 1];
        const QPointF to = line[index];
        const auto column_of = [&](double x) {
            return static_cast<int>(std::clamp<double>(x - area.left(), -1, area.width()));
        };
        for (int column = std::max(0, column_of(from.x())); column <= std::min(area.width() - 1, column_of(to.x()));
             ++column) {
            const double along = to.x() > from.x() ? (column + area.left() + 0.5 - from.x()) / (to.x() - from.x()) : 1;
            double& top = tops[static_cast<std::size_t>(column)];
            top = std::min(top, std::lerp(from.y(), to.y(), std::clamp(along, 0.0, 1.0)));
        }
    }
    painter.setAntialiasing(false);
    const QColor colour = with_alpha(style.colour, 70);
    const auto top_of = [&](int column) {
        return qRound(std::max<double>(tops[static_cast<std::size_t>(column)], area.top()));
    };
    // Qt blends row by row, so what neighbouring columns have in common is filled at once.
    constexpr int neighbours = 32;
    for (int first = 0; first < area.width(); first += neighbours) {
        const int end = std::min(first + neighbours, area.width());
        int common = area.top();
        for (int column = first; column < end; ++column) {
            common = std::max(common, top_of(column));
        }
        painter.fillRect(area.left() + first, common, end - first, area.bottom() + 1 - common, colour);
        for (int column = first; column < end; ++column) {
            if (const int top = top_of(column); top < common) {
                painter.fillRect(area.left() + column, top, 1, common - top, colour);
            }
        }
    }
}

void CurvePlottable::draw_band(QCPPainter& painter) const {
    const QRect area = clipRect();
    painter.setAntialiasing(false);
    std::size_t next = 1;
    // Neighbouring columns of equal height are filled at once.
    QRect block;
    const auto fill_block = [&] {
        if (block.isValid()) {
            painter.fillRect(block, style.colour);
        }
    };
    for (int x = area.left(); x <= area.right() && points.size() > 1; ++x) {
        const Time time = from_seconds(keyAxis()->pixelToCoord(x + 0.5));
        while (next + 1 < points.size() && points[next].time < time) {
            ++next;
        }
        const Point& early = points[next - 1];
        const Point& late = points[next];
        if (time < early.time || time > late.time || late.time == early.time) {
            continue;
        }
        const double along = to_seconds(time - early.time) / to_seconds(late.time - early.time);
        const auto y_between = [&](std::int64_t from, std::int64_t to) {
            return qRound(
                valueAxis()->coordToPixel(std::lerp(static_cast<double>(from), static_cast<double>(to), along)));
        };
        const int top = y_between(base[next - 1] + early.value, base[next] + late.value);
        const QRect column(x, top + 1, 1, y_between(base[next - 1], base[next]) - top);
        if (block.right() + 1 == x && block.top() == column.top() && block.bottom() == column.bottom()) {
            block.setRight(x);
        } else {
            fill_block();
            block = column;
        }
    }
    fill_block();
}

}  // namespace memtide::ui
