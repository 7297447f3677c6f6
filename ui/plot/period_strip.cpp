#include "ui/plot/period_strip.hpp"

#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>
#include <map>

#include "model/quantities.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

using analysis::Period;

PeriodStrip::PeriodStrip(TimePlot& plot) : plot_(plot) {
    name_widget(*this, "Epochs and phases");
    setAccessibleDescription("Click one to select it, or use the arrow keys.");
    setFocusPolicy(Qt::StrongFocus);
    setCursor(Qt::PointingHandCursor);
    hide();
    connect(&plot, &TimePlot::view_changed, this, qOverload<>(&QWidget::update));
}

void PeriodStrip::show_periods(const std::vector<Period>& epochs, const std::vector<Period>& phases) {
    lines_ = {{"Epochs", epochs}, {"Phases", phases}};
    std::erase_if(lines_, [](const Line& line) { return line.periods.size() < 2; });
    setFixedHeight(static_cast<int>(lines_.size()) * line_height() + 4);
    setVisible(!lines_.empty());
    update();
}

void PeriodStrip::mark_selected(const std::optional<Period>& period) {
    selected_ = period;
    update();
}

bool PeriodStrip::is_selected(const Period& period) const {
    // The last one's end moves while a capture grows.
    return selected_ && selected_->name == period.name && selected_->range.from == period.range.from;
}

std::size_t PeriodStrip::current_line() const {
    const auto line = std::ranges::find_if(lines_, [this](const Line& each) {
        return std::ranges::any_of(each.periods, [this](const Period& period) { return is_selected(period); });
    });
    return line == lines_.end() ? 0 : static_cast<std::size_t>(line - lines_.begin());
}

std::vector<Period> PeriodStrip::peers() const {
    std::vector<Period> others = lines_.empty() || !selected_ ? std::vector<Period>{} : lines_[current_line()].periods;
    std::erase_if(others, [this](const Period& period) { return is_selected(period); });
    return others;
}

QRect PeriodStrip::box_of(const Period& period, std::size_t line) const {
    const auto [left, right] = plot_.horizontal_extent();
    const int top = 4 + static_cast<int>(line) * line_height();
    return {QPoint(std::max(left, plot_.position_of(period.range.from).x()), top),
            QPoint(std::min(right, plot_.position_of(period.range.to).x()), top + line_height() - 2)};
}

QRect PeriodStrip::box_of(const std::string& name) const {
    for (std::size_t line = 0; line < lines_.size(); ++line) {
        if (const auto found = std::ranges::find(lines_[line].periods, name, &Period::name);
            found != lines_[line].periods.end()) {
            return box_of(*found, line);
        }
    }
    return {};
}

const Period* PeriodStrip::period_at(QPoint position) const {
    const Period* innermost = nullptr;
    for (std::size_t line = 0; line < lines_.size(); ++line) {
        for (const Period& period : lines_[line].periods) {
            const QRect box = box_of(period, line);
            innermost = box.isValid() && box.contains(position) ? &period : innermost;
        }
    }
    return innermost;
}

void PeriodStrip::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    for (std::size_t line = 0; line < lines_.size(); ++line) {
        painter.setPen(hasFocus() && line == current_line() ? selection_colour() : muted_text());
        painter.drawText(QRect(0, 4 + static_cast<int>(line) * line_height(), plot_.horizontal_extent().first - 5,
                               line_height() - 1),
                         Qt::AlignRight | Qt::AlignVCenter, lines_[line].title);
        // Phases that take turns differ in shade, since their names may not fit.
        std::map<std::string, std::size_t> order;
        for (int last_left = -1; const Period& period : lines_[line].periods) {
            const bool is_darker = order.try_emplace(period.name, order.size()).first->second % 2 == 1;
            const QRect box = box_of(period, line);
            const bool is_chosen = is_selected(period);
            if (!box.isValid() ||
                (std::exchange(last_left, box.left()) == box.left() && box.width() < 3 && !is_chosen)) {
                continue;
            }
            painter.fillRect(box.adjusted(0, 0, box.width() > 3 ? -2 : 0, 0),
                             is_chosen ? selection_colour() : tinted(muted_text(), is_darker ? 0.3 : 0.14));
            // Where "epoch 12" does not fit, "12" may.
            const QString name = plain(period.name);
            const int room = box.width() - 6;
            const QString number = name.section(' ', -1);
            const bool is_numbered = number != name && number.front().isDigit();
            const QString text = is_numbered && fontMetrics().horizontalAdvance(name) > room ? number : name;
            QString fitting = fontMetrics().elidedText(text, Qt::ElideRight, room);
            if (fitting != text && fitting.size() <= 4) {
                fitting = !is_numbered && fontMetrics().horizontalAdvance(text.left(3)) < room + 4 ? text.left(3) : "";
            }
            painter.setPen(is_chosen ? palette().highlightedText().color() : palette().text().color());
            painter.drawText(box, Qt::AlignCenter, fitting);
        }
    }
}

void PeriodStrip::mousePressEvent(QMouseEvent* event) {
    if (const Period* period = period_at(event->pos())) {
        emit chosen(Period(*period));
    }
}

void PeriodStrip::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (lines_.empty() || key < Qt::Key_Left || key > Qt::Key_Down) {
        return QWidget::keyPressEvent(event);
    }
    const std::vector<Period>& periods = lines_[key == Qt::Key_Up     ? 0
                                                : key == Qt::Key_Down ? lines_.size() - 1
                                                                      : current_line()]
                                             .periods;
    auto next = std::ranges::find_if(periods, [this](const Period& period) { return is_selected(period); });
    if (next == periods.end()) {
        const Time from = selected_ ? selected_->range.from : plot_.viewport().view().from;
        next = std::find_if(periods.begin(), periods.end() - 1,
                            [&](const Period& period) { return period.range.to > from; });
    } else {
        next += key == Qt::Key_Left && next != periods.begin()      ? -1
                : key == Qt::Key_Right && next + 1 != periods.end() ? 1
                                                                    : 0;
    }
    emit chosen(Period(*next));
}

bool PeriodStrip::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* request = static_cast<QHelpEvent*>(event);
    const Period* period = period_at(request->pos());
    QToolTip::showText(
        request->globalPos(),
        period != nullptr ? tooltip(plain(period->name + ", " + format_time(period->range.length()))) : "", this);
    return true;
}

}  // namespace memtide::ui
