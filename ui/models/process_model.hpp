#pragma once

#include <QAbstractItemModel>

#include "analysis/processes.hpp"

namespace memtide::ui {

/// The process tree, under one row that stands for the whole job.
class ProcessModel : public QAbstractItemModel {
public:
    enum Column { Name, ProcessId, PeakRss, ColumnCount };

    using QAbstractItemModel::QAbstractItemModel;

    void clear();
    /// A capture only ever gains processes, so rows are added and updated, and what is expanded or selected stays so.
    void update(std::vector<analysis::Process> processes);

    /// Nothing for the whole job.
    std::optional<Pid> pid_at(const QModelIndex& index) const;
    QModelIndex find(std::optional<Pid> pid) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    /// Node 0 is the job, and node n + 1 is process n.
    struct Node {
        std::size_t parent = 0;
        int row = 0;
        std::vector<std::size_t> children;
    };

    QModelIndex index_of(std::size_t node, int column = 0) const;

    std::vector<analysis::Process> processes_;
    std::vector<Node> nodes_{1};
};

}  // namespace memtide::ui
