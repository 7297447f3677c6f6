#include "ui/source/source_page.hpp"

#include <QPainter>
#include <QScrollBar>

#include "ui/calls/call_text.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

constexpr int size_characters = 10;

/// plain() would turn a tab into an escape.
QString shown_line(const std::string& line) {
    std::string spaced;
    for (const char character : line) {
        spaced += character == '\t' ? std::string(4 - spaced.size() % 4, ' ') : std::string(1, character);
    }
    return plain(spaced);
}

}  // namespace

SourcePage::SourcePage() {
    name_widget(*this, "Source");
    setReadOnly(true);
    setFrameShape(NoFrame);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setLineWrapMode(NoWrap);
    use_fixed_font(*this);
    gutter_->setToolTip("What each line holds in the chosen measure, with all that it calls");
    gutter_->setFixedWidth(0);
    gutter_->installEventFilter(this);
    connect(this, &QPlainTextEdit::updateRequest, gutter_, qOverload<>(&QWidget::update));
    on_event(*this, QEvent::PaletteChange, [this] { highlighter_->rehighlight(); });
}

void SourcePage::show_source(analysis::AnnotatedSource source, analysis::SortBy measure, const QString& if_empty) {
    const bool same = source.frame == source_.frame && source.lines == source_.lines;
    source_ = std::move(source);
    measure_ = measure;
    if_empty_ = if_empty;
    gutter_->update();
    viewport()->update();
    if (same) {
        return;
    }
    numbers_.clear();
    QStringList lines;
    for (const SourceLine& line : source_.lines) {
        if (!numbers_.empty() && line.number > numbers_.back() + 1) {
            numbers_.push_back(0);
            lines << "⋮";
        }
        numbers_.push_back(line.number);
        lines << shown_line(line.text);
    }
    highlighter_->language = source_.frame.language;
    setPlainText(lines.join('\n'));
    const qsizetype characters = numbers_.empty() ? 0 : size_characters + QString::number(numbers_.back()).size() + 2;
    gutter_->setFixedWidth(static_cast<int>(characters) * fontMetrics().horizontalAdvance('0'));
    setViewportMargins(gutter_->width(), 0, 0, 0);
    show_frame_line();
}

void SourcePage::show_frame_line() {
    const auto own = std::ranges::find(numbers_, source_.frame.line);
    if (own == numbers_.end()) {
        return setExtraSelections({});
    }
    QTextEdit::ExtraSelection highlight;
    highlight.cursor = QTextCursor(document()->findBlockByNumber(static_cast<int>(own - numbers_.begin())));
    highlight.format.setBackground(with_alpha(selection_colour(), 60));
    highlight.format.setProperty(QTextFormat::FullWidthSelection, true);
    setExtraSelections({highlight});
    setTextCursor(highlight.cursor);
    centerCursor();
    // Where the line does not fit, deep indentation is the part to lose.
    const QString line = highlight.cursor.block().text();
    const int indentation =
        fontMetrics().horizontalAdvance(line.left(std::max<qsizetype>(0, line.indexOf(line.trimmed()) - 8)));
    horizontalScrollBar()->setValue(
        std::clamp(fontMetrics().horizontalAdvance(line + "  ") - viewport()->width(), 0, indentation));
}

int SourcePage::number_of(int block) const {
    return block >= 0 && block < std::ssize(numbers_) ? numbers_[static_cast<std::size_t>(block)] : 0;
}

QString SourcePage::size_text(int block) const {
    const auto size = source_.sizes.find(number_of(block));
    return size == source_.sizes.end() || size->second == Bytes{} ? "" : format_measure(size->second, measure_);
}

void SourcePage::paint_gutter() {
    QPainter painter(gutter_);
    painter.fillRect(gutter_->rect(), palette().alternateBase());
    double largest = 1;
    for (const auto& [line, size] : source_.sizes) {
        largest = std::max(largest, std::abs(static_cast<double>(size.count)));
    }
    const int character = fontMetrics().horizontalAdvance('0');
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
        const QRectF line = blockBoundingGeometry(block).translated(contentOffset());
        if (line.top() > gutter_->height()) {
            break;
        }
        const int number = number_of(block.blockNumber());
        const QRectF cell(0, line.top(), size_characters * character, fontMetrics().height());
        if (const QString text = size_text(block.blockNumber()); !text.isEmpty()) {
            const double share = static_cast<double>(source_.sizes.at(number).count) / largest;
            painter.fillRect(
                cell.adjusted(cell.width() * (1 - std::abs(share)), 0, 2, 0),
                measure_ == analysis::SortBy::Growth ? tinted(growth_colour(share), 0.45) : tinted(muted_text(), 0.3));
            painter.setPen(palette().text().color());
            painter.drawText(cell, Qt::AlignRight, text);
        }
        painter.setPen(muted_text());
        painter.drawText(QRectF(0, cell.top(), gutter_->width() - character / 2.0, cell.height()), Qt::AlignRight,
                         number > 0 ? QString::number(number) : "");
    }
}

bool SourcePage::eventFilter(QObject* watched, QEvent* event) {
    if (watched != gutter_ || event->type() != QEvent::Paint) {
        return QPlainTextEdit::eventFilter(watched, event);
    }
    paint_gutter();
    return true;
}

void SourcePage::paintEvent(QPaintEvent* event) {
    QPlainTextEdit::paintEvent(event);
    paint_explanation(*viewport(), explanation());
}

void SourcePage::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    gutter_->setGeometry({contentsRect().topLeft(), QSize(gutter_->width(), viewport()->height())});
    show_frame_line();
}

}  // namespace memtide::ui
