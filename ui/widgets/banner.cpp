#include "ui/widgets/banner.hpp"

#include <QPainter>
#include <QPlainTextEdit>

#include "ui/theme.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

Banner::Banner(const QString& name)
    : text_(make_label(name, true)),
      notices_(new QPlainTextEdit),
      toggle_(new QToolButton),
      row_(make_row({text_, toggle_})) {
    make_bold(*text_);
    // A word with no break in it must not widen the window.
    text_->setMinimumWidth(200);
    row_->setStretch(0, 1);
    name_widget(*notices_, "Notices");
    notices_->setReadOnly(true);
    notices_->setFixedHeight(fontMetrics().height() * 5);
    notices_->hide();
    name_widget(*toggle_, "Show notices");
    toggle_->setCheckable(true);
    toggle_->setToolTip("What limits this answer");
    toggle_->hide();
    connect(toggle_, &QToolButton::toggled, notices_, &QWidget::setVisible);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(12, 5, 6, 5);
    layout->addLayout(row_);
    layout->addWidget(notices_);
}

void Banner::add_button(QWidget* button) {
    row_->insertWidget(row_->count() - 1, button);
}

void Banner::show_text(const QString& text, bool alarming) {
    constexpr qsizetype longest = 420;
    text_->setText(text.size() > longest ? text.left(longest) + "…" : text);
    alarming_ = alarming;
    update();
}

void Banner::show_notices(const QStringList& notices) {
    if (const QString text = notices.isEmpty() ? "" : "• " + notices.join("\n• "); notices_->toPlainText() != text) {
        notices_->setPlainText(text);
    }
    toggle_->setText(notices.size() == 1 ? "1 notice" : QString("%1 notices").arg(notices.size()));
    toggle_->setVisible(!notices.isEmpty());
    toggle_->setChecked(toggle_->isChecked() && !notices.isEmpty());
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
    const QColor colour = alarming_ ? growth_colour(1) : muted_text();
    QPainter painter(this);
    painter.fillRect(rect(), tinted(colour, alarming_ ? 0.12 : 0.03));
    painter.fillRect(0, 0, 4, height(), colour);
}

}  // namespace memtide::ui
