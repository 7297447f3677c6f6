#include "model/quantities.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

struct Family {
    std::vector<analysis::Process> processes;
    /// By a process's index. The last entry has those with no parent in the job.
    std::vector<std::vector<std::size_t>> children;
    /// It is more than a brief helper, or has such a descendant.
    std::vector<bool> matters;
};

/// A shell script can start hundreds of helpers. They come last.
Family family_of(const std::vector<analysis::Process>& processes) {
    const std::size_t count = processes.size();
    Family family{processes, std::vector<std::vector<std::size_t>>(count + 1), std::vector<bool>(count + 1)};
    for (std::size_t index = count; index-- > 0;) {
        const analysis::Process& process = processes[index];
        if (family.matters[index] || !process.parent || !process.ended ||
            *process.ended - process.started > std::chrono::seconds(1) || process.peak_rss > Bytes{32 * mib}) {
            family.matters[index] = family.matters[process.parent.value_or(count)] = true;
        }
    }
    for (const bool matters : {true, false}) {
        for (std::size_t index = 0; index < count; ++index) {
            if (family.matters[index] == matters) {
                family.children[processes[index].parent.value_or(count)].push_back(index);
            }
        }
    }
    return family;
}

QString details_of(const analysis::Process& process) {
    QString text = plain(process.command).left(600) + "\nStarted at " + plain(format_time(process.started));
    text += process.ended ? ", ended at " + plain(format_time(*process.ended)) : "";
    text += process.python_version.empty() ? "" : "\nPython " + plain(process.python_version);
    return process.probed ? text : text + "\nCounters only: it has no stacks";
}

/// A row's item is its pid.
std::function<std::vector<Row>()> children_of(const std::shared_ptr<const Family>& family, std::size_t parent) {
    if (family->children[parent].empty()) {
        return nullptr;
    }
    return [family, parent] {
        std::vector<Row> rows;
        for (const std::size_t index : family->children[parent]) {
            const analysis::Process& process = family->processes[index];
            rows.push_back(
                {.key = QString::number(index),
                 .cells = {plain(analysis::label_of(family->processes, process)),
                           process.pid ? Cell::id(process.pid.value) : Cell(QString()), Cell::size(process.peak_rss)},
                 .item = index_of(process.pid),
                 .tip = details_of(process),
                 .muted = !family->matters[index],
                 .children = children_of(family, index)});
        }
        return rows;
    };
}

class ProcessView : public ListView {
public:
    explicit ProcessView(Session& session)
        : ListView("Processes",
                   {{"Process", Column::Text, "Ctrl-click or Shift-click to select several"},
                    {"Pid", Column::Count},
                    {"Peak RSS", Column::Size, "Resident memory, counting shared pages in full in every process"}}),
          session_(session) {
        setTextElideMode(Qt::ElideMiddle);
        setIndentation(11);
        connect(this, &ListView::selection_edited, this, &ProcessView::take_selection);
        connect(&session, &Session::overview_changed, this, when_shown(*this, [this] { refresh(); }));
        connect(&session, &Session::selection_changed, this, &ProcessView::show_selection);
    }

private:
    void refresh() {
        if (session_.overview() == nullptr) {
            return show_rows({}, session_.why_no_report());
        }
        const auto family = std::make_shared<const Family>(family_of(session_.overview()->processes));
        const std::size_t count = family->processes.size();
        show_rows({{.cells = {QString("Whole job")}, .children = children_of(family, count)}}, "");
        if (std::exchange(shown_count_, count) != count || !isExpanded(rows().index(0, 0))) {
            expand_what_matters({});
        }
        show_selection();
    }

    void expand_what_matters(const QModelIndex& parent) {
        for (int row = 0; row < rows().rowCount(parent); ++row) {
            if (const QModelIndex index = rows().index(row, 0, parent); !rows().row_at(index).muted) {
                expand(index);
                expand_what_matters(index);
            }
        }
    }

    std::vector<Pid> selected_pids() const {
        std::vector<Pid> pids;
        for (const QModelIndex& index : selectionModel()->selectedRows()) {
            if (const Pid pid{static_cast<std::int32_t>(rows().row_at(index).item)}) {
                pids.push_back(pid);
            }
        }
        std::ranges::sort(pids);
        return pids;
    }

    void take_selection() { session_.select_processes(selected_pids()); }

    void collect(const QModelIndex& parent, QModelIndexList& found) const {
        const std::vector<Pid>& pids = session_.selection().pids;
        for (int row = 0; row < rows().rowCount(parent); ++row) {
            const QModelIndex index = rows().index(row, 0, parent);
            const Pid pid{static_cast<std::int32_t>(rows().row_at(index).item)};
            if (pids.empty() ? !pid : std::ranges::binary_search(pids, pid)) {
                found << index;
            }
            collect(index, found);
        }
    }

    void show_selection() {
        if (!selectionModel()->hasSelection() || selected_pids() != session_.selection().pids) {
            QModelIndexList found;
            collect({}, found);
            select_rows(found);
        }
    }

    Session& session_;
    std::size_t shown_count_ = 0;
};

}  // namespace

QWidget* make_process_view(Session& session) {
    return new ProcessView(session);
}

}  // namespace memtide::ui
