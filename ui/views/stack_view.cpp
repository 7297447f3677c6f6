#include "ui/views/stack_view.hpp"

#include "ui/models/stack_model.hpp"

namespace memtide::ui {

StackView::StackView(Session& session) : ListView("stack", "Stack") {
    auto* frames = new StackModel(this);
    show_model(frames, StackModel::Function);
    header()->setSectionResizeMode(StackModel::Place, QHeaderView::Interactive);
    header()->resizeSection(StackModel::Place, fontMetrics().averageCharWidth() * 26);
    setTextElideMode(Qt::ElideMiddle);
    explain_when_empty("Choose a site to see its stack.");
    on_choice([&session](const QModelIndex& index) { session.select_frame(static_cast<std::size_t>(index.row())); });
    connect(&session, &Session::stack_changed, this, [this, &session, frames] {
        frames->set_rows(session.stack());
        choose_row(session.frame_row());
        scrollTo(currentIndex(), PositionAtCenter);
    });
}

}  // namespace memtide::ui
