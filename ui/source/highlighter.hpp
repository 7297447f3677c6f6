#pragma once

#include <QSyntaxHighlighter>

#include "model/stack.hpp"

namespace memtide::ui {

/// Colours comments, strings, numbers and keywords, of Python or of the languages that look like C.
class Highlighter : public QSyntaxHighlighter {
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

    Language language = Language::Python;

private:
    void highlightBlock(const QString& text) override;
    /// Colours a string or comment that may span lines, and returns where it ends.
    qsizetype colour_span(const QString& text, qsizetype from, qsizetype inside, int kind);
};

}  // namespace memtide::ui
