#include "ui/widgets/banner.hpp"

#include <QPainter>

#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

Banner::Banner() : word_(make_label("Verdict")), text_(new ElidedLabel("Verdict figure")), buttons_(make_row({})) {
    make_bold(*word_, medium_type);
    word_->setContentsMargins(8, 4, 8, 4);
    word_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    QPalette colours = word_->palette();
    colours.setColor(QPalette::WindowText, Qt::white);
    word_->setPalette(colours);
    scale_font(*text_, medium_type);

    QHBoxLayout* row = make_row({word_, text_});
    row->setContentsMargins(16, 4, 16, 4);
    row->setSpacing(12);
    row->addLayout(buttons_);
    for (int place = 1; auto& [caption, value] : figures_) {
        caption = make_label(QString("Caption %1").arg(place));
        caption->setForegroundRole(QPalette::PlaceholderText);
        caption->setContentsMargins(12, 0, 0, 0);
        value = make_label(QString("Figure %1").arg(place++));
        make_bold(*value, large_type);
        QHBoxLayout* pair = make_row({caption, value});
        pair->setSpacing(6);
        row->addLayout(pair);
    }
    setLayout(row);
    setFixedHeight(fontMetrics().height() * 3);
}

void Banner::add_button(QWidget* button) {
    buttons_->addWidget(button);
}

void Banner::show_headline(const wording::Headline& headline) {
    word_->setText(plain(headline.word));
    word_->setVisible(!headline.word.empty());
    text_->setText(plain(headline.figure).remove('`'));
    tone_ = headline.tone;
    update();
}

void Banner::show_figures(const std::vector<Figure>& figures) {
    for (std::size_t place = 0; place < figures_.size(); ++place) {
        const Figure figure = place < figures.size() ? figures[place] : Figure{};
        for (const auto& [label, text] :
             {std::pair{figures_[place].first, figure.caption}, {figures_[place].second, figure.value}}) {
            label->setText(text);
            label->setVisible(!text.isEmpty());
        }
    }
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    painter.fillRect(0, height() - 1, width(), 1, hairline_colour());
    if (word_->isVisible()) {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(colour_of(tone_));
        painter.drawRoundedRect(word_->geometry(), 4, 4);
    }
}

}  // namespace memtide::ui
