#include "ui/calls/flame_graph.hpp"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "ui/calls/call_text.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

FlameGraph::FlameGraph(const QString& name) {
    name_widget(*this, name);
    setAccessibleDescription("The arrow keys move between calls. Enter zooms in and Backspace out.");
    setFocusPolicy(Qt::StrongFocus);
}

std::vector<std::size_t> FlameGraph::path_to(std::size_t node) const {
    std::vector<std::size_t> path{node};
    while (path.back() != 0) {
        path.push_back(at(path.back()).parent);
    }
    std::ranges::reverse(path);
    return path;
}

QStringList FlameGraph::keys_to(std::size_t node) const {
    QStringList keys;
    for (; node != 0; node = at(node).parent) {
        keys.prepend(details_of(flames_.tree->labels[at(node).label]));
    }
    return keys;
}

std::size_t FlameGraph::follow(const QStringList& keys) const {
    std::size_t node = 0;
    for (const QString& key : flames_.tree && !flames_.tree->nodes.empty() ? keys : QStringList{}) {
        const auto child = std::ranges::find(
            at(node).children, key, [&](std::size_t each) { return details_of(flames_.tree->labels[at(each).label]); });
        if (child == at(node).children.end()) {
            break;
        }
        node = *child;
    }
    return node;
}

void FlameGraph::show_flames(Flames flames) {
    const QStringList zoom = keys_to(zoom_);
    const QStringList choice = keys_to(chosen_);
    flames_ = std::move(flames);
    zoom_ = follow(zoom);
    chosen_ = follow(choice);
    arrange();
}

void FlameGraph::search(const QString& text) {
    sought_ = text.trimmed();
    arrange();
}

void FlameGraph::zoom_to(std::size_t node) {
    zoom_ = node;
    arrange();
    emit moved_to({});
}

void FlameGraph::arrange() {
    boxes_.clear();
    const double row = fontMetrics().height() + 5;
    if (flames_.tree && !flames_.tree->nodes.empty() && at(zoom_).weight > 0) {
        boxes_.push_back({zoom_, {0, 0, static_cast<double>(width()), row}});
    }
    for (std::size_t next = 0; next < boxes_.size(); ++next) {
        const Box parent = boxes_[next];
        QPointF corner = parent.area.bottomLeft();
        for (const std::size_t child : at(parent.node).children) {
            const double wide = width() * at(child).weight / at(zoom_).weight;
            if (wide >= 1) {
                boxes_.push_back({child, {corner, QSizeF(wide, row)}});
            }
            corner.rx() += wide;
        }
    }
    setMinimumHeight(boxes_.empty() ? 0 : qRound(boxes_.back().area.bottom()));
    update();
    emit view_changed();
}

QString FlameGraph::name_of(std::size_t node) const {
    return node == 0 ? "All" : title_of(flames_.tree->labels[at(node).label]);
}

bool FlameGraph::is_found(std::size_t node) const {
    return node != 0 && !sought_.isEmpty() &&
           (name_of(node).contains(sought_, Qt::CaseInsensitive) ||
            plain(flames_.tree->labels[at(node).label].frame.file).contains(sought_, Qt::CaseInsensitive));
}

double FlameGraph::weight_found(std::size_t node) const {
    if (is_found(node)) {
        return at(node).weight;
    }
    double weight = 0;
    for (const std::size_t child : at(node).children) {
        weight += weight_found(child);
    }
    return weight;
}

double FlameGraph::share_found() const {
    return boxes_.empty() || sought_.isEmpty() ? 0 : weight_found(zoom_) / at(zoom_).weight;
}

QColor FlameGraph::colour_of(std::size_t node) const {
    if (!sought_.isEmpty()) {
        return is_found(node) ? tinted(selection_colour(), 0.55) : tinted(muted_text(), 0.12);
    }
    if (flames_.colour) {
        return flames_.colour(at(node));
    }
    const analysis::CallLabel* label = node == 0 ? nullptr : &flames_.tree->labels[at(node).label];
    return label == nullptr || label->folded           ? tinted(muted_text(), 0.25)
           : is_own_code(label->frame)                 ? tinted(own_code_colour(), 0.5)
           : label->frame.language == Language::Python ? tinted(style_of(Category::PythonObjects).colour, 0.4)
                                                       : tinted(muted_text(), 0.4);
}

void FlameGraph::paint_box(QPainter& painter, const Box& box) const {
    const QRectF area = box.area.adjusted(0, 0, box.area.width() > 2 ? -1 : 0, -1);
    painter.fillRect(area, colour_of(box.node));
    painter.setPen(palette().text().color());
    if (const QRectF room = area.adjusted(4, 0, -4, 0); room.width() > 20) {
        const QString name = name_of(box.node);
        const QString amount = flames_.amount(at(box.node));
        painter.drawText(room, Qt::AlignVCenter,
                         fontMetrics().elidedText(name, Qt::ElideRight, static_cast<int>(room.width())));
        if (fontMetrics().horizontalAdvance(name + "    " + amount) < room.width()) {
            painter.drawText(room, Qt::AlignVCenter | Qt::AlignRight, amount);
        }
    }
    if (box.node == chosen_ && (chosen_ != 0 || hasFocus())) {
        painter.setPen(QPen(palette().text(), 1.5));
        painter.drawRect(area.adjusted(0.75, 0.75, -0.75, -0.75));
    }
}

void FlameGraph::paint_onto(QPaintDevice& device) const {
    QPainter painter(&device);
    painter.setFont(font());
    painter.fillRect(rect(), palette().base());
    for (const Box& box : boxes_) {
        paint_box(painter, box);
    }
}

void FlameGraph::paintEvent(QPaintEvent* /*event*/) {
    paint_onto(*this);
    paint_explanation(*this, boxes_.empty() ? flames_.if_empty : "");
}

std::optional<std::size_t> FlameGraph::node_at(QPointF position) const {
    const auto box = std::ranges::find_if(boxes_, [&](const Box& each) { return each.area.contains(position); });
    return box == boxes_.end() ? std::nullopt : std::optional(box->node);
}

void FlameGraph::choose(std::size_t node) {
    chosen_ = node;
    update();
    // Whoever hears of it may replace the tree.
    const auto tree = flames_.tree;
    emit chosen(*tree, tree->nodes[node]);
}

void FlameGraph::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::BackButton && !boxes_.empty()) {
        zoom_to(at(zoom_).parent);
    } else if (const auto node = node_at(event->position())) {
        choose(*node);
    }
}

void FlameGraph::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const auto node = node_at(event->position())) {
        zoom_to(*node == zoom_ ? at(zoom_).parent : *node);
    }
}

void FlameGraph::keyPressEvent(QKeyEvent* event) {
    if (boxes_.empty()) {
        return QWidget::keyPressEvent(event);
    }
    const auto found = std::ranges::find(boxes_, chosen_, &Box::node);
    const auto here = found == boxes_.end() ? boxes_.begin() : found;
    auto next = boxes_.end();
    switch (event->key()) {
        case Qt::Key_Return:
        case Qt::Key_Enter:
            return zoom_to(here->node);
        case Qt::Key_Backspace:
            return zoom_to(at(zoom_).parent);
        case Qt::Key_Up:
            next = std::ranges::find(boxes_, at(here->node).parent, &Box::node);
            break;
        case Qt::Key_Down:
            next = std::find_if(here + 1, next, [&](const Box& box) { return at(box.node).parent == here->node; });
            break;
        case Qt::Key_Left:
            next = here != boxes_.begin() && (here - 1)->area.top() == here->area.top() ? here - 1 : next;
            break;
        case Qt::Key_Right:
            next = here + 1 != next && (here + 1)->area.top() == here->area.top() ? here + 1 : next;
            break;
        default:
            return QWidget::keyPressEvent(event);
    }
    if (next != boxes_.end()) {
        emit moved_to(next->area.center().toPoint());
        choose(next->node);
    }
}

void FlameGraph::resizeEvent(QResizeEvent* event) {
    if (event->size().width() != event->oldSize().width()) {
        arrange();
    }
}

bool FlameGraph::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* request = static_cast<QHelpEvent*>(event);
    QString text;
    if (const auto node = node_at(request->pos())) {
        text = QString("%1\n%2, %3% of all\nDouble-click to zoom %4.")
                   .arg(*node == 0 ? name_of(0) : keys_to(*node).last(), flames_.amount(at(*node)),
                        QString::number(100 * at(*node).weight / at(0).weight, 'f', 1), *node == zoom_ ? "out" : "in");
    }
    QToolTip::showText(request->globalPos(), tooltip(text), this);
    return true;
}

}  // namespace memtide::ui
