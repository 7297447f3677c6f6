#include "ui/plot/legend.hpp"

#include <QGuiApplication>
#include <QPainter>
#include <QPalette>
#include <numeric>

namespace memtide::ui {
namespace {

QFont in_bold(QFont font) {
    font.setBold(true);
    return font;
}

}  // namespace

Legend::Legend(const PlotLane& lane, const QFont& font, int width)
    : font_(font), row_height_(QFontMetrics(font).height() + 3) {
    constexpr int gap = 12;
    const QFontMetrics bold(in_bold(font));
    title_ = bold.elidedText(lane.title, Qt::ElideMiddle, width * 2 / 3);
    const auto height_of = [&](std::size_t trace) {
        return lane.traces[trace].is_band ? analysis::highest_point(lane.traces[trace].points).value_or(Point{}).max
                                          : std::numeric_limits<std::int64_t>::max();
    };
    std::vector<std::size_t> order(lane.traces.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, height_of);
    int left = bold.horizontalAdvance(title_) + gap;
    for (const std::size_t trace : order) {
        const int needed = swatch_width + QFontMetrics(font).horizontalAdvance(lane.traces[trace].style.name);
        if (left + needed > width && rows_ == 1) {
            rows_ = 2;
            left = 0;
        }
        if (left + needed <= width) {
            entries_.push_back({trace, {left, (rows_ - 1) * row_height_, needed + gap / 2, row_height_}});
            left += needed + gap;
        }
    }
}

void Legend::draw(QPainter& painter, const PlotLane& lane, QPoint corner) const {
    painter.setPen(QGuiApplication::palette().text().color());
    painter.setFont(in_bold(font_));
    painter.drawText(QRect(corner, QSize(1, row_height_)), Qt::AlignVCenter | Qt::TextDontClip, title_);
    painter.setFont(font_);
    for (const auto& [trace, box] : entries_) {
        const QRect place = box.translated(corner);
        draw_swatch(painter, lane.traces[trace].style, {place.left(), place.center().y() + 1});
        painter.drawText(place.adjusted(swatch_width, 0, 0, 0), Qt::AlignVCenter, lane.traces[trace].style.name);
    }
}

std::optional<std::size_t> Legend::trace_at(QPoint position) const {
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.box.contains(position); });
    return found == entries_.end() ? std::nullopt : std::optional(found->trace);
}

void draw_swatch(QPainter& painter, const CurveStyle& style, QPoint left_middle) {
    const int thickness = style.filled ? 10 : 2;
    painter.fillRect(left_middle.x(), left_middle.y() - thickness / 2, swatch_width - 5, thickness, style.colour);
}

}  // namespace memtide::ui
