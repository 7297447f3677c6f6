#include "ui/widgets/list_view.hpp"

#include <QClipboard>
#include <QContextMenuEvent>
#include <QGuiApplication>
#include <QHeaderView>
#include <QMenu>
#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>
#include <cmath>

#include "ui/models/table_text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/parts.hpp"
#include "ui/widgets/saving.hpp"

namespace memtide::ui {
namespace {

class CellDelegate : public QStyledItemDelegate {
public:
    explicit CellDelegate(RowModel& rows) : QStyledItemDelegate(&rows), rows_(rows) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const Cell& cell = rows_.cell_at(index);
        const bool muted = rows_.row_at(index).muted;
        const bool selected = option.state.testFlag(QStyle::State_Selected);
        const QRectF room = QRectF(option.rect).adjusted(3, 2, -1, -2);
        const double width = std::min(std::abs(cell.bar), 1.0) * room.width();
        const QRectF bar(room.right() - width, room.top(), width, room.height());
        if (!selected) {
            painter->fillRect(
                bar, cell.is_signed && !muted ? tinted(growth_colour(cell.bar), 0.45) : tinted(muted_text(), 0.22));
        }
        QStyledItemDelegate::paint(painter, option, index);
        if (selected) {
            painter->fillRect(bar, QColor(255, 255, 255, 45));
        }
        if (cell.trend.size() > 1) {
            const bool rises = cell.trend.back() - cell.trend.front() > 0.25;
            paint_trend(*painter, room.adjusted(1, 2, -4, 0), cell.trend,
                        selected                ? Qt::white
                        : cell.swatch.isValid() ? cell.swatch
                        : rises                 ? growth_colour(1)
                                                : muted_text());
        }
    }

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return QStyledItemDelegate::sizeHint(option, index) + QSize(6, 4);
    }

private:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        // Text would otherwise touch the number on its left.
        const auto column = static_cast<std::size_t>(index.column());
        if (column > 0 && rows_.columns()[column].kind <= Column::Code &&
            (rows_.columns()[column - 1].kind == Column::Size || rows_.columns()[column - 1].kind == Column::Count)) {
            option->text.prepend("  ");
        }
    }

    static void paint_trend(QPainter& painter, const QRectF& room, const std::vector<double>& heights,
                            const QColor& colour) {
        painter.save();
        painter.setBrush(with_alpha(colour, 40));
        QPolygonF line;
        for (std::size_t place = 0; place <= heights.size(); ++place) {
            if (place < heights.size() && !std::isnan(heights[place])) {
                line << QPointF(
                    room.left() + room.width() * static_cast<double>(place) / static_cast<double>(heights.size() - 1),
                    room.bottom() - room.height() * heights[place]);
            } else if (!line.isEmpty()) {
                // The line covers the area's edge, and smoothing that took a third of each frame.
                painter.setRenderHint(QPainter::Antialiasing, false);
                painter.setPen(Qt::NoPen);
                painter.drawPolygon(QPolygonF(line) << QPointF(line.back().x(), room.bottom())
                                                    << QPointF(line.front().x(), room.bottom()));
                painter.setRenderHint(QPainter::Antialiasing);
                painter.setPen(QPen(colour, 1));
                painter.drawPolyline(std::exchange(line, {}));
            }
        }
        painter.restore();
    }

    RowModel& rows_;
};

}  // namespace

ListView::ListView(const QString& name, std::vector<Column> columns, int stretched)
    : rows_(new RowModel(std::move(columns), this)) {
    name_widget(*this, name);
    setModel(rows_);
    setItemDelegate(new CellDelegate(*rows_));
    setFrameShape(NoFrame);
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setAllColumnsShowFocus(true);
    setIndentation(14);
    setWordWrap(false);
    setIconSize({11, 11});
    setSelectionMode(ExtendedSelection);
    header()->setStretchLastSection(false);
    header()->setSectionsMovable(false);
    header()->setResizeContentsPrecision(200);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(stretched, QHeaderView::Stretch);
    // Also for the row that is current already, since what it stands for may have been deselected elsewhere.
    connect(this, &QTreeView::clicked, this, [this](const QModelIndex& index) { emit chosen(rows_->row_at(index)); });
}

int ListView::sizeHintForColumn(int column) const {
    switch (rows_->columns().at(static_cast<std::size_t>(column)).kind) {
        case Column::Trend:
            return fontMetrics().height() * 7 / 2;
        case Column::Text:
        case Column::Code:
            return std::min(
                QTreeView::sizeHintForColumn(column) + 8,
                viewport()->width() / std::clamp(2 * (header()->count() - header()->hiddenSectionCount()) - 5, 2, 6));
        default:
            return QTreeView::sizeHintForColumn(column);
    }
}

void ListView::show_rows(std::vector<Row> rows, const QString& if_empty) {
    const QScopedValueRollback quiet(quiet_, true);
    if_empty_ = if_empty;
    setAccessibleDescription(rows.empty() ? if_empty : "");
    rows_->update(std::move(rows));
    viewport()->update();
}

void ListView::point_to(const QModelIndex& index) {
    const QScopedValueRollback quiet(quiet_, true);
    if (!index.isValid()) {
        selectionModel()->clear();
    } else if (currentIndex().siblingAtColumn(0) != index || !selectionModel()->hasSelection()) {
        selectionModel()->setCurrentIndex(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
        scrollTo(index);
    }
}

void ListView::select_rows(const QModelIndexList& indexes) {
    point_to(indexes.value(0));
    const QScopedValueRollback quiet(quiet_, true);
    clearSelection();
    for (const QModelIndex& index : indexes) {
        selectionModel()->select(index, QItemSelectionModel::Select | QItemSelectionModel::Rows);
    }
}

void ListView::expand_new_rows(const std::function<bool(const Row&)>& wanted) {
    connect(rows_, &RowModel::rowsInserted, this, [this, wanted](const QModelIndex& parent, int first, int last) {
        for (int row = first; row <= last; ++row) {
            if (const QModelIndex index = rows_->index(row, 0, parent); wanted(rows_->row_at(index))) {
                expandRecursively(index);
            }
        }
    });
}

void ListView::allow_sorting() {
    header()->setSortIndicator(-1, Qt::DescendingOrder);
    setSortingEnabled(true);
}

QList<int> ListView::shown_columns() const {
    QList<int> columns;
    for (int column = 0; column < rows_->columnCount(); ++column) {
        if (!isColumnHidden(column) && rows_->columns()[static_cast<std::size_t>(column)].kind != Column::Trend) {
            columns << column;
        }
    }
    return columns;
}

void ListView::copy_rows() const {
    QModelIndexList rows = selectionModel()->selectedRows();
    std::ranges::sort(rows, {}, [](QModelIndex index) {
        std::vector<int> path;
        for (; index.isValid(); index = index.parent()) {
            path.insert(path.begin(), index.row());
        }
        return path;
    });
    QGuiApplication::clipboard()->setText(as_copied(*rows_, shown_columns(), rows));
}

void ListView::save_as_csv() {
    // Without the mark, Excel takes UTF-8 for its local code page.
    save_text(*this, accessibleName(), "csv", "\xEF\xBB\xBF" + as_csv(*rows_, shown_columns()).toUtf8());
}

void ListView::currentChanged(const QModelIndex& current, const QModelIndex& previous) {
    QTreeView::currentChanged(current, previous);
    if (!quiet_ && current.isValid() && current.siblingAtColumn(0) != previous.siblingAtColumn(0)) {
        emit chosen(rows_->row_at(current));
    }
}

void ListView::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) {
    QTreeView::selectionChanged(selected, deselected);
    if (!quiet_) {
        emit selection_edited();
    }
}

void ListView::focusInEvent(QFocusEvent* event) {
    // Qt makes the first row current, which is nobody's choice.
    const QScopedValueRollback quiet(quiet_, true);
    QTreeView::focusInEvent(event);
}

void ListView::keyPressEvent(QKeyEvent* event) {
    if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) && currentIndex().isValid()) {
        // The first row is current before anybody has chosen it.
        if (!selectionModel()->hasSelection()) {
            selectionModel()->select(currentIndex(), QItemSelectionModel::Select | QItemSelectionModel::Rows);
            emit chosen(*current_row());
        }
        emit entered_by_key(currentIndex());
    }
    event->matches(QKeySequence::Copy) ? copy_rows() : QTreeView::keyPressEvent(event);
}

void ListView::contextMenuEvent(QContextMenuEvent* event) {
    // Or a live update could move the choice while the menu is open.
    if (indexAt(event->pos()).isValid() && current_row() != nullptr) {
        emit chosen(*current_row());
    }
    QMenu menu(this);
    menu.addActions(actions());
    menu.addSeparator();
    menu.addAction("&Copy rows\tCtrl+C", this, &ListView::copy_rows)->setEnabled(selectionModel()->hasSelection());
    menu.addAction("&Save table as CSV…", this, &ListView::save_as_csv)->setEnabled(rows_->rowCount() > 0);
    menu.exec(event->globalPos());
}

void ListView::paintEvent(QPaintEvent* event) {
    QTreeView::paintEvent(event);
    paint_explanation(*viewport(), explanation());
}

}  // namespace memtide::ui
