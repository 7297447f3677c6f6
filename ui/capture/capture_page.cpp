#include "ui/capture/capture_page.hpp"

#include <QTabWidget>

#include "ui/capture/hidden_sites.hpp"
#include "ui/capture/timeline.hpp"
#include "ui/capture/views.hpp"
#include "ui/widgets/parts.hpp"
#include "ui/widgets/saving.hpp"

namespace memtide::ui {

CapturePage::CapturePage(Session& session) : session_(session), timeline_(new Timeline(session)) {
    QWidget* findings = make_findings_view(session);
    QWidget* output = make_output_view(session);
    QWidget* ledger = make_ledger_view(session);
    QWidget* peak = make_peak_view(session);
    QTabWidget* side =
        make_tabs("Breakdown", {{"Findings", findings}, {"Processes", make_process_view(session)}, {"Ledger", ledger}});
    QTabWidget* views = make_tabs("Drill-down", {{"Top sites", make_sites_view(session)},
                                                 {"Flame graph", make_flame_view(session)},
                                                 {"Call tree", make_tree_view(session)},
                                                 {"Callers and callees", make_neighbours_view(session)},
                                                 {"Blocks", make_blocks_view(session)},
                                                 {"Shared segments", make_segments_view(session)},
                                                 {"Output", output},
                                                 {"Holders", make_holders_view(session)},
                                                 {"Peak", peak}});
    QWidget* selection = make_selection_bar(session);
    QWidget* source = make_source_view(session);
    auto* drill_down = new QWidget;
    lay_out(*drill_down, make_row({selection}), views);
    QSplitter* detail = make_splitter("Stack and source", Qt::Vertical, {{make_stack_view(session), 38}, {source, 62}});
    QSplitter* above = make_splitter("Above", Qt::Horizontal, {{side, 26}, {timeline_, 74}});
    QSplitter* below = make_splitter("Below", Qt::Horizontal, {{drill_down, 68}, {detail, 32}});

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 4, 6, 0);
    layout->setSpacing(4);
    layout->addWidget(make_banner(session, [side, findings] { side->setCurrentWidget(findings); }));
    layout->addWidget(make_splitter("Capture", Qt::Vertical, {{above, 54}, {below, 46}}), 1);
    setFocusProxy(&timeline_->plot());

    view_actions_ << make_tab_actions(*this, *views, Qt::CTRL) << nullptr << make_tab_actions(*this, *side, Qt::ALT)
                  << nullptr << timeline_->actions() << nullptr << selection->actions() << source->actions()
                  << make_action(*this, {"&Hidden sites…"}, [this] { open_hidden_sites(*this, session_); });

    connect(&session, &Session::cleared, this, [this] { awaits_verdict_ = true; });
    connect(&session, &Session::diagnosis_changed, this, [=, this] {
        if (session_.diagnosis() != nullptr && std::exchange(awaits_verdict_, false)) {
            const bool is_healthy = session_.diagnosis()->findings.empty() && !session_.is_live();
            side->setCurrentWidget(is_healthy ? ledger : findings);
            if (is_healthy && session_.overview() != nullptr && !session_.overview()->run.is_imported()) {
                views->setCurrentWidget(peak);
            } else if (views->currentWidget() == peak) {
                views->setCurrentIndex(0);
            }
        }
        // A job that failed at once has said why, and has nothing else to show.
        if (session_.diagnosis() != nullptr && session_.diagnosis()->verdict == analysis::Verdict::TooShort &&
            session_.overview() != nullptr && session_.overview()->run.exit.code > 0) {
            views->setCurrentWidget(output);
        }
    });
}

std::function<void()> CapturePage::plot_saver() {
    return [this] {
        TimePlot& plot = timeline_->plot();
        save_picture(*this, "Timeline", plot.size(), [&](QPaintDevice& device) { plot.paint_onto(device); });
    };
}

}  // namespace memtide::ui
