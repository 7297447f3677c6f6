#pragma once

#include <QFrame>

#include "wording/diagnosis.hpp"

class QHBoxLayout;
class QLabel;

namespace memtide::ui {

/// The answer at the top of a page: a word, a few more, and up to three large numbers.
class Banner : public QFrame {
public:
    struct Figure {
        QString caption;
        QString value;
    };

    Banner();

    void add_button(QWidget* button);
    void show_headline(const wording::Headline& headline);
    void show_figures(const std::vector<Figure>& figures);

private:
    void paintEvent(QPaintEvent* event) override;

    QLabel* word_;
    QLabel* text_;
    QHBoxLayout* buttons_;
    std::array<std::pair<QLabel*, QLabel*>, 3> figures_{};
    wording::Headline::Tone tone_ = wording::Headline::Tone::Neutral;
};

}  // namespace memtide::ui
