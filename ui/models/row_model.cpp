#include "ui/models/row_model.hpp"

#include <QFont>
#include <QSet>

#include "model/quantities.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"

namespace memtide::ui {
namespace {

int alignment_of(const Column& column) {
    const bool numeric = column.kind == Column::Size || column.kind == Column::Count;
    return static_cast<int>((numeric ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

}  // namespace

Cell Cell::size(std::optional<Bytes> bytes, Bytes largest) {
    Cell cell(bytes ? plain(format_bytes(*bytes)) : "–");
    if (bytes) {
        cell.number = bytes->count;
        cell.bar = largest.count > 0 ? static_cast<double>(bytes->count) / static_cast<double>(largest.count) : 0;
    }
    return cell;
}

Cell Cell::growth(std::optional<Bytes> bytes, Bytes largest) {
    Cell cell = size(bytes, largest);
    cell.text = bytes ? plain(format_growth(*bytes)) : cell.text;
    cell.is_signed = true;
    return cell;
}

Cell Cell::count(std::int64_t number) {
    Cell cell(plain(format_count(number)));
    cell.number = number;
    return cell;
}

Cell Cell::id(std::int64_t number) {
    Cell cell(QString::number(number));
    cell.number = number;
    return cell;
}

RowModel::RowModel(std::vector<Column> columns, QObject* parent)
    : QAbstractItemModel(parent), columns_(std::move(columns)) {}

std::vector<Row> RowModel::prepared(std::vector<Row> rows) const {
    QSet<QString> keys;
    for (Row& row : rows) {
        row.cells.resize(columns_.size());
        if (keys.contains(row.key)) {
            row.key += '\n' + QString::number(keys.size());
        }
        keys.insert(row.key);
    }
    if (sort_column_ >= 0) {
        const auto value_of = [&](const Row& row) {
            const Cell& cell = row.cells[static_cast<std::size_t>(sort_column_)];
            return std::tie(cell.number, cell.text);
        };
        std::ranges::stable_sort(rows, [&](const Row& one, const Row& other) {
            return sort_order_ == Qt::AscendingOrder ? value_of(one) < value_of(other)
                                                     : value_of(other) < value_of(one);
        });
    }
    return rows;
}

RowModel::Node& RowModel::filled(Node& node) const {
    if (!std::exchange(node.filled, true) && node.row.children) {
        for (Row& row : prepared(node.row.children())) {
            node.children.push_back(
                std::make_unique<Node>(Node{std::move(row), &node, static_cast<int>(node.children.size())}));
        }
    }
    return node;
}

void RowModel::update(std::vector<Row> rows) {
    merge(root_, prepared(std::move(rows)));
}

void RowModel::sort(int column, Qt::SortOrder order) {
    sort_column_ = column < columnCount() ? column : -1;
    sort_order_ = order;
    std::vector<Row> rows;
    for (const auto& child : root_.children) {
        rows.push_back(child->row);
    }
    update(std::move(rows));
}

void RowModel::remove_missing(Node& node, const QHash<QString, int>& places) {
    auto& children = node.children;
    const auto stays = [&](const auto& child) { return places.contains(child->row.key); };
    for (auto first = children.begin(); (first = std::find_if_not(first, children.end(), stays)) != children.end();) {
        const auto end = std::find_if(first, children.end(), stays);
        beginRemoveRows(index_of(node), (*first)->position, (*std::prev(end))->position);
        first = children.erase(first, end);
        for (auto later = first; later != children.end(); ++later) {
            (*later)->position = static_cast<int>(later - children.begin());
        }
        endRemoveRows();
    }
}

void RowModel::reorder(Node& node, const QHash<QString, int>& places) {
    const auto place_of = [&](const auto& child) { return places.value(child->row.key); };
    if (std::ranges::is_sorted(node.children, {}, place_of)) {
        return;
    }
    emit layoutAboutToBeChanged();
    std::ranges::sort(node.children, {}, place_of);
    for (const auto& child : node.children) {
        child->position = place_of(child);
    }
    const QModelIndexList before = persistentIndexList();
    QModelIndexList after;
    for (const QModelIndex& index : before) {
        after << index_of(node_at(index), index.column());
    }
    changePersistentIndexList(before, after);
    emit layoutChanged();
}

void RowModel::merge(Node& node, std::vector<Row> rows) {
    QHash<QString, int> places;
    for (const Row& row : rows) {
        places.insert(row.key, static_cast<int>(places.size()));
    }
    remove_missing(node, places);
    std::vector<bool> is_old(rows.size());
    for (const auto& child : node.children) {
        is_old[static_cast<std::size_t>(places.value(child->row.key))] = true;
    }
    if (node.children.size() < rows.size()) {
        beginInsertRows(index_of(node), static_cast<int>(node.children.size()), static_cast<int>(rows.size()) - 1);
        for (std::size_t place = 0; place < rows.size(); ++place) {
            if (!is_old[place]) {
                node.children.push_back(std::make_unique<Node>(
                    Node{std::move(rows[place]), &node, static_cast<int>(node.children.size())}));
            }
        }
        endInsertRows();
    }
    reorder(node, places);
    for (std::size_t place = 0; place < rows.size(); ++place) {
        if (Node& child = *node.children[place]; is_old[place]) {
            // A view has to be told when a row gains its first child or loses its last.
            if (static_cast<bool>(child.row.children) != static_cast<bool>(rows[place].children)) {
                filled(child);
            }
            child.row = std::move(rows[place]);
            if (child.filled && (child.row.children || !child.children.empty())) {
                merge(child, child.row.children ? prepared(child.row.children()) : std::vector<Row>{});
            }
        }
    }
    if (!node.children.empty()) {
        emit dataChanged(index_of(*node.children.front()), index_of(*node.children.back(), columnCount() - 1));
    }
}

RowModel::Node& RowModel::node_at(const QModelIndex& index) const {
    return index.isValid() ? *static_cast<Node*>(index.internalPointer()) : root_;
}

QModelIndex RowModel::index_of(const Node& node, int column) const {
    return &node == &root_ ? QModelIndex() : createIndex(node.position, column, &node);
}

const Cell& RowModel::cell_at(const QModelIndex& index) const {
    return row_at(index).cells.at(static_cast<std::size_t>(index.column()));
}

QModelIndex RowModel::find(const QString& key, const QModelIndex& parent) const {
    for (const auto& child : filled(node_at(parent)).children) {
        if (child->row.key == key) {
            return index_of(*child);
        }
    }
    return {};
}

QModelIndex RowModel::find_anywhere(const QString& key, const QModelIndex& parent) const {
    QModelIndex found = find(key, parent);
    for (int row = 0; !found.isValid() && row < rowCount(parent); ++row) {
        found = find_anywhere(key, index(row, 0, parent));
    }
    return found;
}

QModelIndex RowModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent) ? index_of(*node_at(parent).children[static_cast<std::size_t>(row)], column)
                                         : QModelIndex();
}

QModelIndex RowModel::parent(const QModelIndex& child) const {
    return child.isValid() ? index_of(*node_at(child).parent) : QModelIndex();
}

bool RowModel::hasChildren(const QModelIndex& parent) const {
    const Node& node = node_at(parent);
    return parent.column() <= 0 && (node.filled ? !node.children.empty() : static_cast<bool>(node.row.children));
}

int RowModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(filled(node_at(parent)).children.size());
}

int RowModel::columnCount(const QModelIndex& /*parent*/) const {
    return static_cast<int>(columns_.size());
}

QVariant RowModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) {
        return {};
    }
    const Row& row = row_at(index);
    const Cell& cell = cell_at(index);
    const Column& column = columns_[static_cast<std::size_t>(index.column())];
    switch (role) {
        case Qt::DisplayRole:
            return cell.text;
        case Qt::ToolTipRole:
            // A name may be elided.
            return tooltip(row.tip.isEmpty() && column.kind <= Column::Code ? cell.text : row.tip);
        case Qt::TextAlignmentRole:
            return alignment_of(column);
        case Qt::DecorationRole:
            return cell.swatch.isValid() && column.kind != Column::Trend ? cell.swatch : QVariant();
        case Qt::ForegroundRole:
            return row.muted ? muted_text() : QVariant();
        case Qt::FontRole: {
            QFont font;
            font.setBold(row.bold);
            if (column.kind == Column::Code && !row.children) {
                font.setFamily(fixed_family());
            }
            return font;
        }
        default:
            return {};
    }
}

QVariant RowModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) {
        return {};
    }
    const Column& column = columns_[static_cast<std::size_t>(section)];
    if (role == Qt::TextAlignmentRole) {
        return alignment_of(column);
    }
    return role == Qt::DisplayRole ? column.title : role == Qt::ToolTipRole ? tooltip(column.explanation) : QVariant();
}

}  // namespace memtide::ui
