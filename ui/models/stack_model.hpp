#pragma once

#include "analysis/sites.hpp"
#include "ui/models/list_model.hpp"

namespace memtide::ui {

/// A merged stack, innermost first. The site is bold, and code that is not the user's is muted.
class StackModel : public ListModel<analysis::StackFrame, 3> {
public:
    enum Column { Function, Place, Kind };

    using ListModel::ListModel;

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    QVariant cell(const analysis::StackFrame& row, int column, int role) const override;
};

}  // namespace memtide::ui
