#pragma once

#include <QSet>
#include <QTextBrowser>
#include <functional>

namespace memtide::ui {

/// Prose with links and folds. It is put together from plain pieces, so no text of a job's is ever read as markup.
class Notes : public QTextBrowser {
public:
    enum class Style { Title, Heading, Text, Muted, Code, Removed, Added };

    /// `write` adds the pieces. It is called by `refresh`, and when a fold is turned.
    Notes(const QString& name, std::function<void()> write);

    /// What has not changed keeps its place and its selection.
    void refresh();

    /// Each starts a paragraph, unless its text is empty. With `follow` it is a link.
    void add(Style style, const QString& text, std::function<void()> follow = nullptr);
    /// With a size at the left of it.
    void add_sized(const QString& size, const QString& text, std::function<void()> follow = nullptr);
    /// A heading that opens what follows. True while it is open.
    bool add_fold(const QString& title, std::size_t count);

private:
    struct Piece {
        Style style = Style::Text;
        QString text;
        QString lead;
        bool is_link = false;

        bool operator==(const Piece&) const = default;
    };

    void insert(QTextCursor& cursor, const Piece& piece, std::size_t index) const;

    std::function<void()> write_;
    std::vector<Piece> pieces_;
    /// One for each piece.
    std::vector<std::function<void()>> links_;
    QSet<QString> opened_;
};

}  // namespace memtide::ui
