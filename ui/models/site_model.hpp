#pragma once

#include "analysis/sites.hpp"
#include "ui/models/list_model.hpp"

namespace memtide::ui {

class SiteModel : public ListModel<analysis::Site, 8> {
public:
    enum Column { Place, Code, Growth, Live, Error, Blocks, AtPeak, Allocated };
    /// In the column that is sorted on: the row's share of the largest value there, from -1 to 1.
    static constexpr int bar_role = Qt::UserRole;

    using ListModel::ListModel;

    void show(const analysis::SiteTable& table, analysis::SortBy order);

    static Column column_of(analysis::SortBy order);
    static std::optional<analysis::SortBy> order_of(int column);

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    QVariant cell(const analysis::Site& site, int column, int role) const override;

    analysis::SortBy order_ = analysis::SortBy::Growth;
    double largest_ = 1;
};

}  // namespace memtide::ui
