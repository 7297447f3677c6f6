#pragma once

#include <QPlainTextEdit>

#include "analysis/queries/neighbours.hpp"
#include "ui/source/highlighter.hpp"

namespace memtide::ui {

/// Highlighted source, with each line's size and number in a gutter.
class SourcePage : public QPlainTextEdit {
public:
    SourcePage();

    /// It scrolls only if the frame is another one.
    void show_source(analysis::AnnotatedSource source, analysis::SortBy measure, const QString& if_empty);
    /// What the gutter says of a block of the text, beside its number.
    QString size_text(int block) const;
    /// That of the cursor, or 0.
    int current_line() const { return number_of(textCursor().blockNumber()); }
    QString explanation() const { return source_.lines.empty() ? if_empty_ : QString(); }

private:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

    int number_of(int block) const;
    void show_frame_line();
    void paint_gutter();

    analysis::AnnotatedSource source_;
    analysis::SortBy measure_ = analysis::SortBy::Growth;
    QString if_empty_;
    /// For each block. 0 stands for lines that the capture does not hold.
    std::vector<int> numbers_;
    QWidget* gutter_ = new QWidget(this);
    Highlighter* highlighter_ = new Highlighter(document());
};

}  // namespace memtide::ui
