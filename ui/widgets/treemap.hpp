#pragma once

#include <QWidget>
#include <span>

namespace memtide::ui {

/// Rectangles that fill `room`, with areas in proportion to the sizes, and as square as they can be. The sizes are
/// positive, and the largest comes first.
std::vector<QRectF> squarify(std::span<const double> sizes, QRectF room);

/// Sizes as areas. It is a picture of a list beside it, which the keyboard can reach.
class Treemap : public QWidget {
    Q_OBJECT

public:
    struct Tile {
        QString key;
        QString name;
        QString size_text;
        double size = 0;
        QColor colour;
    };

    explicit Treemap(const QString& name);

    void show_tiles(std::vector<Tile> tiles);
    void mark_selected(const QString& key);
    /// Null outside all.
    const Tile* tile_at(QPoint position) const;

signals:
    void chosen(const QString& key);

private:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    bool event(QEvent* event) override;

    std::vector<QRectF> boxes() const;

    std::vector<Tile> tiles_;
    QString selected_;
};

}  // namespace memtide::ui
