#include "ui/capture/capture_page.hpp"

#include "ui/capture/hidden_sites.hpp"
#include "ui/capture/timeline.hpp"
#include "ui/capture/views.hpp"
#include "ui/code/inspector.hpp"
#include "ui/icons.hpp"
#include "ui/widgets/banner.hpp"
#include "ui/widgets/parts.hpp"
#include "ui/widgets/saving.hpp"

namespace memtide::ui {
namespace {

enum View { LinesTab, VariablesTab, CallsTab, PhasesTab, KindsTab, SharedTab, OutputTab, GpuMapTab };

}  // namespace

CapturePage::CapturePage(Tasks& tasks, const std::filesystem::path& path)
    : session_(tasks, path),
      timeline_(new Timeline(session_)),
      views_(make_tabs("Detail", {{"Lines", make_sites_view(session_)},
                                  {"Variables", make_variables_view(session_)},
                                  {"Calls", make_calls_view(session_)},
                                  {"Phases", make_periods_view(session_)},
                                  {"Kinds", make_ledger_view(session_)},
                                  {"Shared", make_segments_view(session_)},
                                  {"Output", make_output_view(session_)},
                                  {"GPU map", make_gpu_map_view(session_)}})) {
    const Region inspector = make_inspector(session_);
    Banner* banner = make_banner(session_, [inspector] { show_source_in(*inspector.widget); });
    compare_ = make_action(
        *this, {"Compare &with the run before", {Qt::CTRL | Qt::SHIFT | Qt::Key_D}, "", icon_of(Icon::Compare)},
        [this] { emit comparison_wanted(); });
    compare_->setIconText("Compare runs");
    compare_->setEnabled(false);
    banner->add_button(make_button_while_enabled(compare_));
    QWidget* table_tools = make_table_tools(session_);
    const QList<QAction*> maximise = arrange_regions(*this, banner, {timeline_, timeline_->tools()},
                                                     make_detail_region(views_, make_row({table_tools})), inspector);
    setFocusProxy(&timeline_->plot());

    view_actions_ << banner->actions() << compare_ << nullptr << make_tab_actions(*this, *views_, Qt::CTRL) << nullptr
                  << timeline_->actions() << nullptr << maximise << inspector.widget->actions() << nullptr
                  << table_tools->actions()
                  << make_action(*this, {"&Hidden sites…"}, [this] { open_hidden_sites(*this, session_); });

    connect(timeline_, &Timeline::periods_chosen, this, &CapturePage::periods_chosen);
    connect(&session_, &Session::report_changed, this, &CapturePage::hide_empty_views);
    connect(&session_, &Session::diagnosis_changed, this, &CapturePage::open_on_the_answer);
    hide_empty_views();
}

CapturePage::~CapturePage() {
    // The views refer to the session, which would otherwise go first.
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

void CapturePage::show_earlier_run(const std::filesystem::path& path) {
    timeline_->show_earlier_run(path);
    compare_->setEnabled(true);
}

void CapturePage::hide_empty_views() {
    const Overview* overview = session_.overview();
    const analysis::Report* report = session_.report();
    const bool is_read = overview != nullptr && report != nullptr;
    for (const auto& [view, has_content] :
         {std::pair{VariablesTab, is_read && overview->has_variables},
          {CallsTab, is_read && report->table.snapshots},
          {PhasesTab, is_read && overview->phases.size() + overview->epochs.size() > 1},
          {KindsTab, is_read && report->after.has_ledger()},
          {SharedTab, is_read && !report->segments.empty() && !report->after.device.is_gpu},
          {OutputTab, is_read && overview->has_output},
          {GpuMapTab, is_read && overview->has_gpu_maps && report->after.device.is_gpu}}) {
        // The one that is being read stays, and says why it is empty.
        if (const bool wanted = has_content || views_->currentIndex() == view; wanted != views_->isTabVisible(view)) {
            views_->setTabVisible(view, wanted);
        }
    }
}

void CapturePage::open_on_the_answer() {
    const analysis::Diagnosis* diagnosis = session_.diagnosis();
    Selection& selection = session_.selection();
    const analysis::Finding* culprit = session_.culprit();
    if (diagnosis == nullptr || session_.overview() == nullptr || !selection.is_untouched() ||
        (culprit == nullptr && session_.is_live()) || std::exchange(has_opened_, true)) {
        return;
    }
    const Overview& overview = *session_.overview();
    const auto show = [this](View view) {
        if (views_->currentIndex() == LinesTab) {
            views_->setTabVisible(view, true);
            views_->setCurrentIndex(view);
        }
    };
    if (culprit != nullptr && culprit->kind == analysis::FindingKind::GpuOom) {
        selection.select_finding(*culprit);
        show(overview.has_gpu_maps ? GpuMapTab : LinesTab);
    } else if (culprit != nullptr && is_shown_on_gpu(*culprit)) {
        selection.select_device(Device::gpus());
    } else if (culprit == nullptr && overview.run.exit.code > 0 && overview.has_output) {
        // A job that failed has mostly said why.
        show(OutputTab);
    } else if (culprit == nullptr && !overview.run.is_imported()) {
        selection.select_peak();
        show(overview.has_variables ? VariablesTab : LinesTab);
    }
}

std::function<void()> CapturePage::plot_saver() {
    return [this] {
        TimePlot& plot = timeline_->plot();
        save_picture(*this, "Timeline", plot.size(), [&](QPaintDevice& device) { plot.paint_onto(device); });
    };
}

}  // namespace memtide::ui
