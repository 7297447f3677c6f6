#include "ui/widgets/treemap.hpp"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <numeric>

#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

std::vector<QRectF> squarify(std::span<const double> sizes, QRectF room) {
    std::vector<QRectF> boxes;
    while (!sizes.empty()) {
        const double total = std::reduce(sizes.begin(), sizes.end());
        const bool is_wide = room.width() >= room.height();
        const double side = is_wide ? room.height() : room.width();
        const double length = is_wide ? room.width() : room.height();
        // A strip along the shorter side takes tiles for as long as its most slender one gets squarer.
        const auto slenderness = [&](double sum, double smallest) {
            const double depth = length * sum / total;
            return std::max(side * sizes.front() / sum / depth, depth / (side * smallest / sum));
        };
        std::size_t count = 1;
        double sum = sizes.front();
        while (count < sizes.size() &&
               slenderness(sum + sizes[count], sizes[count]) <= slenderness(sum, sizes[count - 1])) {
            sum += sizes[count++];
        }
        const double depth = length * sum / total;
        for (double along = 0; const double size : sizes.first(count)) {
            const QRectF box(0, along, depth, side * size / sum);
            boxes.push_back((is_wide ? box : QRectF(along, 0, box.height(), depth)).translated(room.topLeft()));
            along += box.height();
        }
        room.adjust(is_wide ? depth : 0, is_wide ? 0 : depth, 0, 0);
        sizes = sizes.subspan(count);
    }
    return boxes;
}

Treemap::Treemap(const QString& name) {
    name_widget(*this, name);
    setMinimumWidth(120);
}

void Treemap::show_tiles(std::vector<Tile> tiles) {
    tiles_ = std::move(tiles);
    std::erase_if(tiles_, [](const Tile& tile) { return tile.size <= 0; });
    std::ranges::stable_sort(tiles_, std::greater{}, &Tile::size);
    setVisible(!tiles_.empty());
    update();
}

void Treemap::mark_selected(const QString& key) {
    selected_ = key;
    update();
}

std::vector<QRectF> Treemap::boxes() const {
    std::vector<double> sizes;
    std::ranges::transform(tiles_, std::back_inserter(sizes), &Tile::size);
    return squarify(sizes, rect().adjusted(4, 4, -2, -2));
}

const Treemap::Tile* Treemap::tile_at(QPoint position) const {
    const std::vector<QRectF> all = boxes();
    const auto found = std::ranges::find_if(all, [&](const QRectF& box) { return box.contains(position); });
    return found == all.end() ? nullptr : &tiles_[static_cast<std::size_t>(found - all.begin())];
}

void Treemap::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    const std::vector<QRectF> all = boxes();
    for (std::size_t index = 0; index < all.size(); ++index) {
        const Tile& tile = tiles_[index];
        const QRect box = all[index].toRect().adjusted(0, 0, -2, -2);
        const bool is_chosen = tile.key == selected_;
        if (box.isValid()) {
            painter.fillRect(box, is_chosen ? selection_colour() : tinted(tile.colour, 0.55));
        }
        const QRect inside = box.adjusted(4, 2, -2, 0);
        const int lines = inside.height() / fontMetrics().height();
        if (lines > 0 && inside.width() > fontMetrics().horizontalAdvance(tile.size_text)) {
            painter.setPen((is_chosen ? palette().highlightedText() : palette().text()).color());
            painter.drawText(inside, fontMetrics().elidedText(tile.name, Qt::ElideLeft, inside.width()) +
                                         (lines > 1 ? '\n' + tile.size_text : ""));
        }
    }
}

void Treemap::mousePressEvent(QMouseEvent* event) {
    if (const Tile* tile = tile_at(event->pos())) {
        emit chosen(QString(tile->key));
    }
}

bool Treemap::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* request = static_cast<QHelpEvent*>(event);
    const Tile* tile = tile_at(request->pos());
    QToolTip::showText(request->globalPos(), tile != nullptr ? tooltip(tile->name + '\n' + tile->size_text) : "", this);
    return true;
}

}  // namespace memtide::ui
