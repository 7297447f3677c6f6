#include "ui/views/source_view.hpp"

#include <QFontDatabase>
#include <QSyntaxHighlighter>
#include <QTextBlock>

#include "analysis/describe.hpp"
#include "ui/views/list_view.hpp"

namespace memtide::ui {
namespace {

/// Each line starts with its number and two spaces.
class NumberHighlighter : public QSyntaxHighlighter {
public:
    explicit NumberHighlighter(QPlainTextEdit* editor) : QSyntaxHighlighter(editor->document()), editor_(editor) {}

private:
    void highlightBlock(const QString& text) override {
        const auto digits = std::ranges::find_if(text, [](QChar character) { return character.isDigit(); });
        setFormat(0, static_cast<int>(std::find(digits, text.end(), ' ') - text.begin()),
                  muted_text(editor_->palette()));
    }

    QPlainTextEdit* editor_;
};

QString explain_missing_source(const Frame& frame) {
    const QString place = plain(analysis::short_place(frame));
    if (frame.line == 0) {
        return place + " has no line information." +
               (frame.origin == Origin::User ? " Build it with -g to get lines." : "");
    }
    if (frame.origin != Origin::User) {
        return place + " is not in your own code, so the capture does not hold its source.";
    }
    return "The capture does not hold " + place + ": the file was not there, or it was recorded with --no-source.";
}

}  // namespace

SourceView::SourceView(Session& session) {
    setObjectName("source");
    setAccessibleName("Source");
    setReadOnly(true);
    setLineWrapMode(NoWrap);
    setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    new NumberHighlighter(this);
    connect(&session, &Session::excerpt_changed, this, [this, &session] { show_excerpt(session.excerpt()); });
}

void SourceView::show_excerpt(const std::optional<Excerpt>& excerpt) {
    clear();
    setExtraSelections({});
    if (!excerpt || excerpt->lines.empty()) {
        explanation_ =
            excerpt ? explain_missing_source(excerpt->frame) : "The source of the chosen frame appears here.";
        return viewport()->update();
    }
    explanation_.clear();
    const auto digits = static_cast<int>(QString::number(excerpt->lines.back().number).size());
    QStringList lines;
    for (const SourceLine& line : excerpt->lines) {
        lines << QString::number(line.number).rightJustified(digits) + "  " + plain(line.text);
    }
    setPlainText(lines.join('\n'));

    const auto own = std::ranges::find(excerpt->lines, excerpt->frame.line, &SourceLine::number);
    QTextEdit::ExtraSelection highlight;
    highlight.cursor = QTextCursor(document()->findBlockByNumber(static_cast<int>(own - excerpt->lines.begin())));
    highlight.format.setBackground(with_alpha(selection_colour(), 90));
    highlight.format.setProperty(QTextFormat::FullWidthSelection, true);
    setExtraSelections({highlight});
    setTextCursor(highlight.cursor);
    centerCursor();
}

void SourceView::paintEvent(QPaintEvent* event) {
    QPlainTextEdit::paintEvent(event);
    paint_explanation(*viewport(), explanation_);
}

void SourceView::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    centerCursor();
}

}  // namespace memtide::ui
