#include <QTabBar>
#include <cmath>

#include "ui/calls/call_text.hpp"
#include "ui/calls/flame_panel.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/report.hpp"

namespace memtide::ui {
namespace {

using analysis::CallNode;
using analysis::CallTree;
using analysis::SortBy;

struct Calls {
    CallTree tree;
    SortBy measure = SortBy::Growth;
};

void ask_for_calls(const Session& session, Query<Calls>& calls, analysis::CallTreeShape shape, bool gains_only) {
    session.ask(calls, [=](const analysis::Scope& scope, const analysis::SiteQuery& query) {
        return Calls{analysis::call_tree(scope, query, shape, gains_only), query.sort_by};
    });
}

Focus focus_on(const CallTree& tree, const CallNode& node) {
    const bool is_root = &node == tree.nodes.data();
    const auto stacks = tree.stacks_of(node);
    return {is_root ? "All calls" : title_of(tree.labels[node.label]),
            {stacks.begin(), stacks.end()},
            node.stack,
            is_root ? FrameId{} : node.frame};
}

class FlameView : public FlamePanel {
public:
    explicit FlameView(Session& session)
        : FlamePanel("Flame graph"),
          session_(session),
          calls_(session.tasks(), "Reading the calls", [this] { refresh(); }) {
        const auto load = when_shown(*this, [this] { ask_for_calls(session_, calls_, shape(), true); });
        connect(this, &FlamePanel::shape_changed, this, load);
        connect(&session, &Session::report_changed, this, load);
        connect(&graph(), &FlameGraph::chosen, this,
                [this](const CallTree& tree, const CallNode& node) { session_.choose(focus_on(tree, node)); });
    }

private:
    void refresh() {
        const auto& calls = calls_.answer();
        if (!calls) {
            return graph().show_flames({.if_empty = calls_.why_missing()});
        }
        // The width, and not the total: what shrank beneath a call takes nothing from what grew there.
        const auto amount = [measure = calls->measure](const CallNode& node) {
            return format_measure(Bytes{std::llround(node.weight)}, measure);
        };
        graph().show_flames({{calls, &calls->tree}, amount, nullptr, why_no_calls(session_)});
    }

    Session& session_;
    Query<Calls> calls_;
};

std::function<std::vector<Row>()> children_of(const std::shared_ptr<const Calls>& calls, std::size_t parent) {
    if (calls->tree.nodes[parent].children.empty()) {
        return nullptr;
    }
    return [calls, parent] {
        const CallTree& tree = calls->tree;
        const auto bar = [&](SortBy measure) {
            return Bytes{measure == calls->measure ? std::llround(tree.nodes.front().weight) : 0};
        };
        std::vector<Row> rows;
        for (const std::size_t child : tree.nodes[parent].children) {
            const CallNode& node = tree.nodes[child];
            const analysis::CallLabel& label = tree.labels[node.label];
            const analysis::SiteSizes sizes = node.total.sizes();
            rows.push_back({.key = details_of(label),
                            .cells = {title_of(label), Cell::growth(sizes.growth, bar(SortBy::Growth)),
                                      Cell::size(sizes.live, bar(SortBy::Live)), Cell::count(sizes.blocks),
                                      Cell::size(sizes.at_peak, bar(SortBy::Peak)),
                                      Cell::size(sizes.allocated, bar(SortBy::Allocated))},
                            .item = child,
                            .tip = details_of(label),
                            .muted = label.folded || !is_own_code(label.frame),
                            .children = children_of(calls, child)});
        }
        return rows;
    };
}

class TreeView : public QWidget {
public:
    explicit TreeView(Session& session)
        : session_(session), calls_(session.tasks(), "Reading the calls", [this] { refresh(); }) {
        QCheckBox* bottom_up = make_bottom_up_box();
        QCheckBox* fold = make_fold_box();
        auto* caption = new ElidedLabel("Call tree caption");
        list_->setRootIsDecorated(true);
        lay_out(*this, make_row({caption, bottom_up, fold}), list_);
        const auto load = when_shown(*this, [=, this] {
            caption->setText(bottom_up->isChecked() ? "Where memory was asked for, each above its callers"
                                                    : "Each call above its callees, with all that they hold");
            ask_for_calls(session_, calls_, {bottom_up->isChecked(), fold->isChecked()}, false);
        });
        connect(bottom_up, &QCheckBox::toggled, this, load);
        connect(fold, &QCheckBox::toggled, this, load);
        connect(&session, &Session::report_changed, this, load);
        connect(list_, &ListView::chosen, this, [this](const Row& row) {
            session_.choose(focus_on(calls_.answer()->tree, calls_.answer()->tree.nodes.at(row.item)));
        });
    }

private:
    void refresh() {
        const auto& calls = calls_.answer();
        const auto top = calls ? children_of(calls, 0) : nullptr;
        list_->show_rows(top ? top() : std::vector<Row>{}, calls ? why_no_calls(session_) : calls_.why_missing());
        // Live bytes and blocks, and the measure beside them.
        for (const auto& [column, measure] :
             {std::pair{1, SortBy::Growth}, {4, SortBy::Peak}, {5, SortBy::Allocated}}) {
            list_->setColumnHidden(column, !calls || calls->measure != measure);
        }
        // Open down the heaviest path, unless the user has found a place in the tree.
        for (QModelIndex index = list_->rows().index(0, 0); index.isValid() && !list_->selectionModel()->hasSelection();
             index = list_->rows().index(0, 0, index)) {
            list_->expand(index);
        }
    }

    Session& session_;
    ListView* list_ = new ListView("Call tree", {{"Call"},
                                                 {"Growth", Column::Size},
                                                 {"Live", Column::Size},
                                                 {"Blocks", Column::Count},
                                                 {"At peak", Column::Size},
                                                 {"Allocated", Column::Size}});
    Query<Calls> calls_;
};

}  // namespace

QString why_no_calls(const Session& session) {
    const analysis::Report* report = session.report();
    return report == nullptr             ? session.why_no_report()
           : report->table.sites.empty() ? plain(wording::explain_empty_table(*report))
                                         : "Nothing here has any " + title_of(report->query.sort_by).toLower() +
                                               " to show. Choose another measure, or another range.";
}

QWidget* make_calls_view(Session& session) {
    QTabWidget* tabs = make_tabs("Call views", {{"Flame", make_flame_view(session)},
                                                {"Tree", make_tree_view(session)},
                                                {"Callers", make_neighbours_view(session)}});
    // At the side, since the room beneath the timeline is wide and low.
    tabs->setTabPosition(QTabWidget::West);
    tabs->setFocusProxy(tabs->tabBar());
    return tabs;
}

QWidget* make_flame_view(Session& session) {
    return new FlameView(session);
}

QWidget* make_tree_view(Session& session) {
    return new TreeView(session);
}

}  // namespace memtide::ui
