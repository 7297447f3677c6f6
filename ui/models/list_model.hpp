#pragma once

#include <QAbstractTableModel>
#include <vector>

namespace memtide::ui {

/// A table with one value in each row.
template <class Row, int Columns>
class ListModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    void set_rows(std::vector<Row> rows) {
        beginResetModel();
        rows_ = std::move(rows);
        endResetModel();
    }

    int rowCount(const QModelIndex& parent = {}) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows_.size());
    }
    int columnCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : Columns; }

    QVariant data(const QModelIndex& index, int role) const override {
        return index.isValid() ? cell(rows_.at(static_cast<std::size_t>(index.row())), index.column(), role)
                               : QVariant();
    }

protected:
    virtual QVariant cell(const Row& row, int column, int role) const = 0;

private:
    std::vector<Row> rows_;
};

}  // namespace memtide::ui
