#pragma once

#include <QTreeView>

#include "ui/models/row_model.hpp"

namespace memtide::ui {

/// A table or a tree, whose rows can be copied and saved. Its own actions appear in its context menu.
class ListView : public QTreeView {
    Q_OBJECT

public:
    /// The column `stretched` takes the room that is left. Names are elided; numbers never are.
    ListView(const QString& name, std::vector<Column> columns, int stretched = 0);

    RowModel& rows() const { return *rows_; }
    /// `if_empty` says why there are none, and what to do.
    void show_rows(std::vector<Row> rows, const QString& if_empty);
    QString explanation() const { return rows_->rowCount() == 0 ? if_empty_ : QString(); }
    /// Makes it the current row, without a signal.
    void point_to(const QModelIndex& index);
    void select_rows(const QModelIndexList& indexes);
    /// Null if there is none.
    const Row* current_row() const { return currentIndex().isValid() ? &rows_->row_at(currentIndex()) : nullptr; }
    /// From now on, each new row for which `wanted` holds opens by itself, and so do its children.
    void expand_new_rows(const std::function<bool(const Row&)>& wanted);
    /// By a click on the header.
    void allow_sorting();

    void copy_rows() const;
    void save_as_csv();

signals:
    /// The user has clicked it or moved to it.
    void chosen(const Row& row);
    void selection_edited();
    void entered_by_key(const QModelIndex& index);

private:
    QList<int> shown_columns() const;
    void currentChanged(const QModelIndex& current, const QModelIndex& previous) override;
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;
    void focusInEvent(QFocusEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    int sizeHintForColumn(int column) const override;

    RowModel* rows_;
    QString if_empty_;
    /// The program is changing the rows or the choice, not the user.
    bool quiet_ = false;
};

}  // namespace memtide::ui
