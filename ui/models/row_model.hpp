#pragma once

#include <QAbstractItemModel>
#include <QColor>
#include <functional>
#include <memory>
#include <optional>

#include "model/units.hpp"

namespace memtide::ui {

struct Column {
    enum Kind { Text, Code, Size, Count, Trend };

    QString title;
    Kind kind = Text;
    QString explanation;
};

struct Cell {
    Cell() = default;
    Cell(QString shown) : text(std::move(shown)) {}

    /// A dash where it is unknown. With `largest`, it gets a bar.
    static Cell size(std::optional<Bytes> bytes, Bytes largest = {});
    static Cell growth(std::optional<Bytes> bytes, Bytes largest = {});
    static Cell count(std::int64_t number);
    /// Shown without separators.
    static Cell id(std::int64_t number);

    QString text;
    /// Exact, for sorting and for CSV.
    std::optional<std::int64_t> number;
    /// From -1 to 1. A signed bar is coloured by its sign.
    double bar = 0;
    bool is_signed = false;
    QColor swatch;
    /// Heights from 0 to 1, evenly spaced. A gap is not a number. The swatch, if any, is their colour.
    std::vector<double> trend;
};

struct Row {
    /// Tells it from its siblings, and stays the same from one update to the next.
    QString key;
    std::vector<Cell> cells;
    /// Its place in whatever the view has made it from.
    std::size_t item = 0;
    /// Plain text.
    QString tip;
    bool muted = false;
    bool bold = false;
    /// Empty if it has none. Not called until they are needed.
    std::function<std::vector<Row>()> children;
};

/// Every table and tree of the window. An update moves rows rather than replaces them, so that what is chosen, expanded
/// or scrolled to stays so while a capture grows.
class RowModel : public QAbstractItemModel {
public:
    RowModel(std::vector<Column> columns, QObject* parent);

    void update(std::vector<Row> rows);

    const std::vector<Column>& columns() const { return columns_; }
    const Row& row_at(const QModelIndex& index) const { return node_at(index).row; }
    const Cell& cell_at(const QModelIndex& index) const;
    /// Among the children of `parent`.
    QModelIndex find(const QString& key, const QModelIndex& parent = {}) const;
    QModelIndex find_anywhere(const QString& key, const QModelIndex& parent = {}) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    bool hasChildren(const QModelIndex& parent = {}) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    /// Holds for later updates too. A column below 0 leaves them in the order that they are given.
    void sort(int column, Qt::SortOrder order) override;

private:
    struct Node {
        Row row;
        Node* parent = nullptr;
        int position = 0;
        bool filled = false;
        std::vector<std::unique_ptr<Node>> children;
    };

    Node& node_at(const QModelIndex& index) const;
    QModelIndex index_of(const Node& node, int column = 0) const;
    /// Makes the children, if nobody has asked for them yet.
    Node& filled(Node& node) const;
    std::vector<Row> prepared(std::vector<Row> rows) const;
    void merge(Node& node, std::vector<Row> rows);
    void remove_missing(Node& node, const QHash<QString, int>& places);
    void reorder(Node& node, const QHash<QString, int>& places);

    std::vector<Column> columns_;
    mutable Node root_{.filled = true};
    int sort_column_ = -1;
    Qt::SortOrder sort_order_ = Qt::DescendingOrder;
};

}  // namespace memtide::ui
