#include "ui/views/process_view.hpp"

#include "ui/models/process_model.hpp"

namespace memtide::ui {

ProcessView::ProcessView(Session& session) : ListView("processes", "Processes") {
    auto* processes = new ProcessModel(this);
    show_model(processes, ProcessModel::Name);
    setIndentation(12);
    setTextElideMode(Qt::ElideMiddle);
    on_choice([&session, processes](const QModelIndex& index) { session.select_process(processes->pid_at(index)); });

    connect(processes, &ProcessModel::rowsInserted, this, [this](const QModelIndex& parent, int first) {
        if (first == 0) {
            expand(parent);
        }
    });
    connect(&session, &Session::process_changed, this, [this, &session, processes] {
        if (processes->pid_at(currentIndex()) != session.process()) {
            setCurrentIndex(processes->find(session.process()));
        }
    });
    connect(&session, &Session::cleared, this, [this, processes] {
        processes->clear();
        choose_row(0);
    });
    connect(&session, &Session::overview_changed, this,
            [&session, processes] { processes->update(session.overview()->processes); });
}

}  // namespace memtide::ui
