#pragma once

#include <QWidget>

#include "analysis/queries/call_tree.hpp"

namespace memtide::ui {

struct Flames {
    std::shared_ptr<const analysis::CallTree> tree;
    /// What a box holds, in words.
    std::function<QString(const analysis::CallNode&)> amount;
    /// If empty, boxes are coloured by whose code they are.
    std::function<QColor(const analysis::CallNode&)> colour;
    QString if_empty;
};

/// Callers above their callees. A click chooses a box and a double click zooms to it; so do the arrow keys and Enter.
class FlameGraph : public QWidget {
    Q_OBJECT

public:
    struct Box {
        std::size_t node = 0;
        QRectF area;
    };

    explicit FlameGraph(const QString& name);

    /// The zoom and the choice stay on the same calls, as far as the new tree has them.
    void show_flames(Flames flames);
    void search(const QString& text);
    void zoom_to(std::size_t node);
    void paint_onto(QPaintDevice& device) const;

    QString name_of(std::size_t node) const;
    /// From the root to the box that fills the width. Empty if there is nothing to show.
    std::vector<std::size_t> trail() const { return boxes_.empty() ? std::vector<std::size_t>{} : path_to(zoom_); }
    const std::vector<Box>& boxes() const { return boxes_; }
    /// The share of the width that lies in or under a box that the search has found.
    double share_found() const;

signals:
    void chosen(const analysis::CallTree& tree, const analysis::CallNode& node);
    void view_changed();
    /// For whoever scrolls it.
    void moved_to(QPoint position);

private:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    bool event(QEvent* event) override;

    const analysis::CallNode& at(std::size_t node) const { return flames_.tree->nodes[node]; }
    std::vector<std::size_t> path_to(std::size_t node) const;
    QStringList keys_to(std::size_t node) const;
    std::size_t follow(const QStringList& keys) const;
    void arrange();
    void choose(std::size_t node);
    std::optional<std::size_t> node_at(QPointF position) const;
    bool is_found(std::size_t node) const;
    double weight_found(std::size_t node) const;
    QColor colour_of(std::size_t node) const;
    void paint_box(QPainter& painter, const Box& box) const;

    Flames flames_;
    QString sought_;
    std::size_t zoom_ = 0;
    std::size_t chosen_ = 0;
    /// Row by row, from left to right.
    std::vector<Box> boxes_;
};

}  // namespace memtide::ui
