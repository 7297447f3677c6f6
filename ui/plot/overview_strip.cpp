#include "ui/plot/overview_strip.hpp"

#include <QMouseEvent>
#include <QPainter>

#include "ui/widgets/parts.hpp"

namespace memtide::ui {

OverviewStrip::OverviewStrip(TimePlot& plot) : plot_(plot) {
    name_widget(*this, "Overview");
    setToolTip("The whole run. Drag the box to pan, or drag beside it to choose another stretch.");
    setFixedHeight(fontMetrics().height() * 3 / 2);
    setCursor(Qt::OpenHandCursor);
    connect(&plot, &TimePlot::view_changed, this, qOverload<>(&QWidget::update));
}

void OverviewStrip::show_curve(Series curve) {
    curve_ = std::move(curve);
    update();
}

double OverviewStrip::x_of(Time time) const {
    const auto [left, right] = plot_.horizontal_extent();
    const TimeRange all = plot_.viewport().extent();
    return left + (right - left) *
                      std::clamp(to_seconds(time - all.from) / to_seconds(std::max(all.length(), Time{1})), 0.0, 1.0);
}

Time OverviewStrip::time_at(double x) const {
    const auto [left, right] = plot_.horizontal_extent();
    const TimeRange all = plot_.viewport().extent();
    return all.from + from_seconds(to_seconds(all.length()) * (x - left) / std::max(1, right - left));
}

void OverviewStrip::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    const auto highest =
        static_cast<double>(std::max<std::int64_t>(analysis::highest_point(curve_).value_or(Point{}).max, 1));
    const int floor = height() - 2;
    const QColor colour = tinted(muted_text(), 0.45);
    int left = curve_.empty() ? 0 : static_cast<int>(x_of(curve_.front().time));
    for (std::size_t index = 1; index < curve_.size(); ++index) {
        const auto right = static_cast<int>(x_of(curve_[index].time));
        const int tall = qRound((floor - 2) * static_cast<double>(curve_[index].max) / highest);
        painter.fillRect(left, floor - tall, std::max(1, right - left), tall, colour);
        left = right;
    }
    const auto box_of = [&](TimeRange range) {
        return QRectF(x_of(range.from), 0.5, std::max(2.0, x_of(range.to) - x_of(range.from)), floor);
    };
    if (const auto selection = plot_.scene().selection) {
        painter.fillRect(box_of(*selection).adjusted(0, floor - 2, 0, 0), selection_colour());
    }
    painter.setPen(palette().highlight().color());
    painter.setBrush(with_alpha(palette().highlight().color(), 30));
    painter.drawRect(box_of(plot_.viewport().view()));
}

void OverviewStrip::mousePressEvent(QMouseEvent* event) {
    pressed_ = time_at(event->position().x());
    const TimeRange view = plot_.viewport().view();
    const TimeRange all = plot_.viewport().extent();
    // A box around everything has nowhere to move.
    moves_ = pressed_ >= view.from && pressed_ <= view.to && view.length() < all.length();
    grip_ = pressed_ - view.from;
    remembered_ = false;
    if (!moves_) {
        show_stretch({pressed_ - view.length() / 2, pressed_ - view.length() / 2 + view.length()});
    }
}

void OverviewStrip::mouseMoveEvent(QMouseEvent* event) {
    const Time time = time_at(event->position().x());
    if (moves_) {
        show_stretch({time - grip_, time - grip_ + plot_.viewport().view().length()});
    } else if (std::abs(x_of(time) - x_of(pressed_)) >= 4) {
        show_stretch({std::min(time, pressed_), std::max(time, pressed_)});
    }
}

void OverviewStrip::show_stretch(TimeRange range) {
    const TimeRange before = plot_.viewport().view();
    plot_.navigate([range](Viewport& port) { port.show(range); }, !remembered_);
    remembered_ = remembered_ || plot_.viewport().view() != before;
}

}  // namespace memtide::ui
