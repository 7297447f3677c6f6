#include "ui/models/process_model.hpp"

#include "model/quantities.hpp"
#include "ui/theme.hpp"

namespace memtide::ui {
namespace {

QString describe(const analysis::Process& process) {
    QString text = plain(process.command) + "\nStarted at " + plain(format_time(process.started));
    text += process.ended ? ", ended at " + plain(format_time(*process.ended)) : ", and outlived the recording";
    if (!process.python_version.empty()) {
        text += "\nPython " + plain(process.python_version);
    }
    return process.probed ? text : text + "\nCounters only: it has no stacks";
}

}  // namespace

void ProcessModel::clear() {
    beginResetModel();
    processes_.clear();
    nodes_.assign(1, {});
    endResetModel();
}

void ProcessModel::update(std::vector<analysis::Process> processes) {
    if (processes.size() < processes_.size()) {
        // The file has been replaced by another recording.
        clear();
    }
    processes_ = std::move(processes);
    for (const Node& node : nodes_) {
        if (!node.children.empty()) {
            emit dataChanged(index_of(node.children.front()), index_of(node.children.back(), ColumnCount - 1));
        }
    }
    for (std::size_t node = nodes_.size(); node <= processes_.size(); ++node) {
        const auto& parent_process = processes_[node - 1].parent;
        const std::size_t parent = parent_process ? *parent_process + 1 : 0;
        const auto row = static_cast<int>(nodes_[parent].children.size());
        beginInsertRows(index_of(parent), row, row);
        nodes_.push_back({parent, row});
        nodes_[parent].children.push_back(node);
        endInsertRows();
    }
}

std::optional<Pid> ProcessModel::pid_at(const QModelIndex& index) const {
    return index.internalId() == 0 ? std::nullopt : std::optional(processes_.at(index.internalId() - 1).pid);
}

QModelIndex ProcessModel::find(std::optional<Pid> pid) const {
    const auto process = std::ranges::find(processes_, pid.value_or(Pid{}), &analysis::Process::pid);
    return index_of(process == processes_.end() ? 0 : static_cast<std::size_t>(process - processes_.begin()) + 1);
}

QModelIndex ProcessModel::index_of(std::size_t node, int column) const {
    return createIndex(nodes_[node].row, column, node);
}

QModelIndex ProcessModel::index(int row, int column, const QModelIndex& parent) const {
    if (!hasIndex(row, column, parent)) {
        return {};
    }
    return index_of(parent.isValid() ? nodes_[parent.internalId()].children[static_cast<std::size_t>(row)] : 0, column);
}

QModelIndex ProcessModel::parent(const QModelIndex& child) const {
    return child.internalId() == 0 ? QModelIndex() : index_of(nodes_[child.internalId()].parent);
}

int ProcessModel::rowCount(const QModelIndex& parent) const {
    if (!parent.isValid()) {
        return 1;
    }
    return parent.column() == 0 ? static_cast<int>(nodes_[parent.internalId()].children.size()) : 0;
}

int ProcessModel::columnCount(const QModelIndex& /*parent*/) const {
    return ColumnCount;
}

QVariant ProcessModel::data(const QModelIndex& index, int role) const {
    if (role == Qt::TextAlignmentRole && index.column() > Name) {
        return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
    }
    if (index.internalId() == 0) {
        return role == Qt::DisplayRole && index.column() == Name ? "Whole job" : QVariant();
    }
    const analysis::Process& process = processes_[index.internalId() - 1];
    if (role == Qt::ToolTipRole) {
        return tooltip(describe(process));
    }
    if (role != Qt::DisplayRole) {
        return {};
    }
    switch (index.column()) {
        case Name:
            return plain(analysis::label_of(processes_, process));
        case ProcessId:
            return QString::number(process.pid.value);
        default:
            return process.peak_rss ? plain(format_bytes(*process.peak_rss)) : "–";
    }
}

QVariant ProcessModel::headerData(int section, Qt::Orientation /*orientation*/, int role) const {
    if (role == Qt::TextAlignmentRole) {
        return static_cast<int>((section == Name ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
    }
    return role == Qt::DisplayRole ? QStringList{"Process", "Pid", "Peak RSS"}.value(section) : QVariant();
}

}  // namespace memtide::ui
