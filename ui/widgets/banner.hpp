#pragma once

#include <QFrame>

class QHBoxLayout;
class QLabel;
class QPlainTextEdit;
class QToolButton;

namespace memtide::ui {

/// The answer at the top of a page, with its notices behind a button.
class Banner : public QFrame {
public:
    explicit Banner(const QString& name);

    void add_button(QWidget* button);
    void show_text(const QString& text, bool alarming);
    void show_notices(const QStringList& notices);

private:
    void paintEvent(QPaintEvent* event) override;

    QLabel* text_;
    QPlainTextEdit* notices_;
    QToolButton* toggle_;
    QHBoxLayout* row_;
    bool alarming_ = false;
};

}  // namespace memtide::ui
