#pragma once

#include "ui/models/row_model.hpp"

// Tables on their way to a spreadsheet, where no text may become a formula.

namespace memtide::ui {

/// All rows, with exact numbers. A tree gains a first column with each row's depth.
QString as_csv(const RowModel& model, const QList<int>& columns);
/// Some rows as they are shown, beneath their titles and separated by tabs.
QString as_copied(const RowModel& model, const QList<int>& columns, const QModelIndexList& rows);

}  // namespace memtide::ui
