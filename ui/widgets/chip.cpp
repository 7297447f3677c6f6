#include "ui/widgets/chip.hpp"

#include <QPainter>

#include "ui/icons.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

constexpr int padding = 9;
constexpr int cross = 13;

}  // namespace

Chip::Chip(const QString& name, QString default_help) : default_help_(std::move(default_help)) {
    name_widget(*this, name);
    setAttribute(Qt::WA_Hover);
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    hide();
}

void Chip::show_text(const QString& text, bool removable) {
    shown_ = fontMetrics().elidedText(text, Qt::ElideRight, fontMetrics().height() * (removable ? 11 : 22));
    setAccessibleDescription(text);
    setToolTip(removable ? "Click to remove it from the selection" : default_help_);
    setEnabled(removable);
    setVisible(!text.isEmpty());
    updateGeometry();
    update();
}

QSize Chip::sizeHint() const {
    return {fontMetrics().horizontalAdvance(shown_) + 2 * padding + (isEnabled() ? cross : 0),
            fontMetrics().height() + 7};
}

void Chip::paintEvent(QPaintEvent* /*event*/) {
    const QColor colour = isEnabled() ? selection_colour() : muted_text();
    const QRectF area = QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5);
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(hasFocus() ? palette().text().color() : tinted(colour, isEnabled() ? 0.8 : 0.35));
    painter.setBrush(tinted(colour, !isEnabled() ? 0.04 : underMouse() ? 0.35 : 0.2));
    painter.drawRoundedRect(area, area.height() / 2, area.height() / 2);
    painter.setPen(palette().color(QPalette::Active, QPalette::Text));
    painter.drawText(rect().adjusted(padding, 0, 0, 0), Qt::AlignVCenter, shown_);
    if (isEnabled()) {
        icon_of(Icon::Remove).paint(&painter, width() - cross - 5, (height() - cross) / 2, cross, cross);
    }
}

}  // namespace memtide::ui
