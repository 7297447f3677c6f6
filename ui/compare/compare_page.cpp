#include "ui/compare/compare_page.hpp"

#include "ui/code/inspector.hpp"
#include "ui/compare/change_notes.hpp"
#include "ui/compare/change_views.hpp"
#include "ui/compare/pair_timeline.hpp"
#include "ui/icons.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

using analysis::CompareRequest;

ComparePage::ComparePage(Tasks& tasks, const Both<std::filesystem::path>& paths,
                         const std::optional<Both<analysis::Period>>& periods)
    : pair_(tasks, paths, periods), timeline_(new PairTimeline(pair_)) {
    QTabWidget* views = make_tabs("Detail", {{"Lines", make_site_changes(pair_)},
                                             {"Variables", make_variable_changes(pair_)},
                                             {"Calls", make_flame_changes(pair_)},
                                             {"Phases", make_period_changes(pair_)},
                                             {"Kinds", make_ledger_changes(pair_)}});
    view_actions_ << make_tab_actions(*this, *views, Qt::CTRL) << nullptr << timeline_->actions() << nullptr;
    const Region inspector = make_inspector_region(make_run_buttons(), make_change_notes(pair_), pair_.code());
    const Region detail = make_detail_region(views, make_table_tools());
    view_actions_ << nullptr
                  << arrange_regions(*this, make_change_banner(pair_), {timeline_, timeline_->tools()}, detail,
                                     inspector)
                  << inspector.widget->actions();
    setFocusProxy(timeline_);
    connect(&pair_, &RunPair::comparison_changed, this, [this, views] {
        if (const auto& both = pair_.comparison()) {
            views->setTabVisible(1, !both->variables.empty() || !both->holders.empty());
            views->setTabVisible(2, both->before.has_stacks && both->after.has_stacks);
            views->setTabVisible(3, !both->phases.empty() || !both->epochs.empty());
        }
    });
}

ComparePage::~ComparePage() {
    // The views refer to the pair, which would otherwise go first.
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

QBoxLayout* ComparePage::make_run_buttons() {
    QList<QAction*> actions{make_action(*this,
                                        {"S&wap", {Qt::Key_X}, "Take the two the other way round", icon_of(Icon::Swap)},
                                        [this] { pair_.swap(); })};
    for (std::size_t side = 0; side < 2 && !pair_.periods(); ++side) {
        actions << make_action(*this, {side == 0 ? "Open before" : "Open after", {}, "Look at this run alone"},
                               [this, side] { emit run_chosen(pair_.paths()[side]); });
    }
    QHBoxLayout* row = make_row({});
    for (QAction* action : actions) {
        row->addWidget(make_button(action, Qt::ToolButtonTextBesideIcon));
    }
    row->addStretch(1);
    view_actions_ << actions;
    return row;
}

QBoxLayout* ComparePage::make_table_tools() {
    QLineEdit* filter = make_search_box("Filter");
    filter->setFixedWidth(fontMetrics().height() * 8);
    QComboBox* grouping = make_choice("Group by", {"By line", "By function", "By file", "By library"});
    view_actions_ << make_action(*this, {"F&ilter", {QKeySequence::Find}}, [filter] { filter->setFocus(); })
                  << make_action(*this, {"&Clear selection", {Qt::Key_Escape}}, [this, filter] {
                         filter->clear();
                         pair_.clear_range();
                     });
    connect(filter, &QLineEdit::textChanged, this, [this](const QString& text) {
        pair_.change([&](CompareRequest& request) { request.filter.text = text.trimmed().toStdString(); });
    });
    connect(grouping, &QComboBox::activated, this, [this](int index) {
        pair_.change([&](CompareRequest& request) { request.group_by = static_cast<analysis::GroupBy>(index); });
    });
    return make_row({filter, grouping});
}

std::function<void()> ComparePage::plot_saver() {
    return [this] { timeline_->save_picture(); };
}

}  // namespace memtide::ui
