#include "ui/widgets/notes.hpp"

#include <QScrollBar>

#include "ui/theme.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

Notes::Notes(const QString& name, std::function<void()> write) : write_(std::move(write)) {
    name_widget(*this, name);
    setFrameShape(QFrame::NoFrame);
    setOpenLinks(false);
    setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    document()->setDocumentMargin(12);
    connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
        // A copy, since following it may replace the pieces.
        const std::function<void()> follow = links_.at(link.fragment().toUInt());
        follow();
    });
    on_event(*this, QEvent::PaletteChange, [this] {
        pieces_.clear();
        refresh();
    });
}

void Notes::add(Style style, const QString& text, std::function<void()> follow) {
    if (!text.isEmpty()) {
        pieces_.push_back({.style = style, .text = text, .is_link = follow != nullptr});
        links_.push_back(std::move(follow));
    }
}

void Notes::add_sized(const QString& size, const QString& text, std::function<void()> follow) {
    pieces_.push_back({.text = text, .lead = size, .is_link = follow != nullptr});
    links_.push_back(std::move(follow));
}

bool Notes::add_fold(const QString& title, std::size_t count) {
    const bool is_open = opened_.contains(title);
    if (count > 0) {
        add(Style::Heading, QString("%1 %2 (%3)").arg(is_open ? "▾" : "▸", title).arg(count), [this, title] {
            if (!opened_.remove(title)) {
                opened_.insert(title);
            }
            refresh();
        });
    }
    return is_open;
}

void Notes::insert(QTextCursor& cursor, const Piece& piece, std::size_t index) const {
    QTextBlockFormat block;
    QTextCharFormat letters;
    block.setTopMargin(index == 0 ? 0 : piece.style <= Style::Heading ? 10 : piece.style >= Style::Code ? 0 : 2);
    if (piece.style <= Style::Heading) {
        letters.setFontWeight(QFont::Bold);
    }
    if (piece.style == Style::Title) {
        letters.setFontPointSize(font().pointSizeF() * medium_type);
    } else if (piece.style == Style::Heading || piece.style == Style::Muted) {
        letters.setForeground(muted_text());
    } else if (piece.style >= Style::Code) {
        letters.setFontFamilies({fixed_family()});
        block.setBackground(piece.style == Style::Code
                                ? palette().alternateBase().color()
                                : tinted(piece.style == Style::Added ? growth_colour(-1) : limit_colour(), 0.18));
    }
    if (!piece.lead.isEmpty()) {
        const int indent = fontMetrics().horizontalAdvance("~0000 MiB  ");
        block.setLeftMargin(indent);
        block.setTextIndent(-indent);
        block.setTabPositions({QTextOption::Tab(indent, QTextOption::LeftTab)});
    }
    index == 0 ? cursor.setBlockFormat(block) : cursor.insertBlock(block);
    cursor.insertText(piece.lead.isEmpty() ? "" : piece.lead + '\t', letters);
    if (piece.is_link) {
        letters.setAnchor(true);
        letters.setAnchorHref(QString("#%1").arg(index));
        letters.setFontUnderline(piece.style != Style::Heading);
    }
    // Findings put the names of variables into backticks.
    QTextCharFormat code = letters;
    code.setFontFamilies({fixed_family()});
    const QStringList parts =
        piece.style == Style::Text && piece.text.count('`') % 2 == 0 ? piece.text.split('`') : QStringList{piece.text};
    for (qsizetype part = 0; part < parts.size(); ++part) {
        cursor.insertText(parts[part], part % 2 == 0 ? letters : code);
    }
}

void Notes::refresh() {
    const std::vector<Piece> shown = std::exchange(pieces_, {});
    links_.clear();
    write_();
    if (pieces_ == shown) {
        return;
    }
    const int scrolled = verticalScrollBar()->value();
    clear();
    QTextCursor cursor(document());
    for (std::size_t index = 0; index < pieces_.size(); ++index) {
        insert(cursor, pieces_[index], index);
    }
    moveCursor(QTextCursor::Start);
    verticalScrollBar()->setValue(scrolled);
}

}  // namespace memtide::ui
