#include "ui/capture/timeline.hpp"

#include <QMenu>
#include <QScrollArea>

#include "analysis/queries/bands.hpp"
#include "analysis/queries/describe.hpp"
#include "ui/icons.hpp"
#include "ui/plot/lanes.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

using analysis::LaneKind;
using analysis::LimitKind;

constexpr std::array optional_lanes{LaneKind::Site, LaneKind::Shared,  LaneKind::Gpu,        LaneKind::GpuBusy,
                                    LaneKind::Swap, LaneKind::Threads, LaneKind::Descriptors};

std::vector<ProcessEvent> events_of(const Overview& overview) {
    std::vector<ProcessEvent> events;
    for (const analysis::Process& process : overview.processes) {
        const QString name = plain(analysis::label_of(overview.processes, process)).left(36) +
                             (process.pid ? QString(" (%1) ").arg(process.pid.value) : " ");
        const bool is_root = &process == &overview.processes.front();
        if (!is_root) {
            events.push_back({process.started, ProcessEvent::Start, name + "started"});
        }
        if (process.ended) {
            const bool killed = is_root && overview.run.exit.signal;
            events.push_back({*process.ended, killed ? ProcessEvent::Kill : ProcessEvent::End,
                              name + (killed ? plain(analysis::describe_ending(overview.run)) : "ended")});
        }
    }
    std::ranges::stable_sort(events, {}, &ProcessEvent::time);
    return events;
}

/// The forecast is of the whole job, and the limits on descriptors and address space are each process's own.
std::optional<analysis::Forecast> forecast_for(const Session& session, LaneKind lane) {
    const auto forecast = session.diagnosis() != nullptr ? session.diagnosis()->forecast : std::nullopt;
    if (!forecast || !session.selection().pids.empty() || forecast->limit.kind >= LimitKind::Descriptors) {
        return std::nullopt;
    }
    const LimitKind kind = forecast->limit.kind;
    if (session.device().is_gpu) {
        return kind == LimitKind::Gpu && lane == LaneKind::Memory ? forecast : std::nullopt;
    }
    return lane == (kind == LimitKind::DevShm ? LaneKind::Shared
                    : kind == LimitKind::Gpu  ? LaneKind::Gpu
                                              : LaneKind::Memory)
               ? forecast
               : std::nullopt;
}

void fit_to_import(const RunInfo& run, PlotLane& lane) {
    if (run.is_imported()) {
        lane.title += ": " + plain(!run.measure.empty()  ? run.measure
                                   : lane.traces.empty() ? "the files hold none of the host's"
                                                         : "tensors on the GPU");
        for (Trace& trace : lane.traces) {
            if (trace.style.name == style_of(analysis::CurveKind::Footprint).name) {
                trace.style.explanation = plain(run.measure);
            }
        }
    }
}

}  // namespace

Timeline::Timeline(Session& session)
    : session_(session),
      plot_(new TimePlot("Timeline", viewport_)),
      strip_(new OverviewStrip(*plot_)),
      stacking_(make_choice("Stack by", {"By category", "By process", "By top sites"})),
      axis_(make_choice("Time axis", {"Elapsed time", "Clock time", "Steps"})),
      outline_(session.tasks(), "Reading the timeline",
               [this] {
                   strip_->show_curve(outline_.answer() ? outline_.answer()->footprint : Series{});
                   load_lanes();
               }),
      lanes_(session.tasks(), "Reading the timeline", [this] { show_lanes(); }) {
    auto* scroller = new QScrollArea;
    scroller->setWidget(plot_);
    scroller->setWidgetResizable(true);
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setFocusPolicy(Qt::NoFocus);
    scroller->setMinimumHeight(plot_->minimumHeight());
    auto* frame = new QFrame;
    frame->setFrameShape(QFrame::StyledPanel);
    auto* inside = new QVBoxLayout(frame);
    inside->setContentsMargins(0, 0, 0, 0);
    inside->setSpacing(0);
    inside->addWidget(scroller, 1);
    inside->addWidget(strip_);
    lay_out(*this, make_tools(), frame);

    connect(plot_, &TimePlot::view_changed, this, &Timeline::follow_view);
    connect(plot_, &TimePlot::range_chosen, this, [this](TimeRange range) { session_.select_range(range); });
    connect(stacking_, &QComboBox::currentIndexChanged, this, &Timeline::load_lanes);
    connect(axis_, &QComboBox::currentIndexChanged, this, &Timeline::show_axis);
    connect(&session, &Session::cleared, this, [this] {
        viewport_ = {};
        forced_.clear();
        outline_.clear();
        follow_view();
        plot_->annotate([](Scene& scene) { scene = {.lanes = scene.lanes}; });
    });
    connect(&session, &Session::overview_changed, this, &Timeline::follow_capture);
    connect(&session, &Session::diagnosis_changed, this, [this] {
        fit_view();
        show_lanes();
    });
    connect(&session, &Session::report_changed, this, &Timeline::follow_selection);
    connect(&session, &Session::focus_changed, this, &Timeline::load_lanes);
    connect(&session, &Session::pointed_at, this, [this](Time time) {
        plot_->annotate([&](Scene& scene) { scene.cursor = time; });
        if (const TimeRange view = viewport_.view(); time < view.from || time > view.to) {
            plot_->navigate([&](Viewport& port) { port.show({time - view.length() / 2, time + view.length() / 2}); });
        }
    });
    on_event(*this, QEvent::PaletteChange, [this] { show_lanes(); });
}

Timeline::~Timeline() {
    // They refer to the viewport.
    delete strip_;
    delete plot_;
}

QLayout* Timeline::make_tools() {
    auto* lanes = new QToolButton;
    name_widget(*lanes, "Lanes");
    lanes->setText("Lanes  ");
    lanes->setToolTip("Lanes with nothing to show are hidden. Switch any on or off here");
    lanes->setPopupMode(QToolButton::InstantPopup);
    lanes->setMenu(make_lanes_menu());
    QHBoxLayout* row = make_row({stacking_, axis_, lanes, nullptr});

    follow_ = make_action(*this, {"Fo&llow", {Qt::Key_F}, "Keep the newest data in view", icon_of(Icon::Follow)},
                          [this] { plot_->navigate(&Viewport::follow); });
    follow_->setCheckable(true);
    row->addWidget(make_button(follow_, Qt::ToolButtonTextBesideIcon));
    QAction* peak =
        make_action(*this, {"&Peak", {Qt::Key_P}, "Jump to the moment when most was live", icon_of(Icon::Peak)},
                    [this] { session_.select_peak(); });
    row->addWidget(make_button(peak, Qt::ToolButtonTextBesideIcon));
    QList<QAction*> actions = plot_->make_navigation(*this);
    actions << make_action(*this, {"&Zoom to selection", {Qt::Key_Z}, "", icon_of(Icon::ZoomToSelection)}, [this] {
        if (const auto range = plot_->scene().selection) {
            const Time margin = range->length() > Time{} ? range->length() / 20 : viewport_.view().length() / 8;
            plot_->navigate([&](Viewport& port) { port.show({range->from - margin, range->to + margin}); });
        }
    });
    for (QAction* action : actions) {
        row->addWidget(make_button(action));
    }
    return row;
}

QMenu* Timeline::make_lanes_menu() {
    auto* menu = new QMenu(this);
    for (const LaneKind kind : optional_lanes) {
        QAction* action = menu->addAction(title_of(kind), this, [this, kind](bool wanted) {
            forced_[kind] = wanted;
            load_lanes();
        });
        action->setCheckable(true);
        connect(menu, &QMenu::aboutToShow, this, [this, action, kind] {
            action->setChecked(shows(kind));
            // Without a GPU there would be no lane to show.
            action->setEnabled((kind != LaneKind::Gpu && kind != LaneKind::GpuBusy) ||
                               (session_.report() != nullptr && !session_.report()->gpus.empty()));
        });
    }
    return menu;
}

bool Timeline::shows(LaneKind kind) const {
    const auto forced = forced_.find(kind);
    return forced != forced_.end() ? forced->second
                                   : outline_.answer() && outline_.answer()->with_content.contains(kind);
}

/// Few imports have categories, and on a GPU nearly all is in one.
void Timeline::choose_stacking() {
    const RunInfo run = session_.overview() != nullptr ? session_.overview()->run : RunInfo{};
    if (const bool by_site =
            (run.is_imported() && run.detail == Detail::Exact) ||
            (session_.device().is_gpu && session_.report() != nullptr && session_.report()->table.snapshots);
        std::exchange(began_by_site_, by_site) != by_site) {
        stacking_->setCurrentIndex(static_cast<int>(by_site ? analysis::StackBy::Site : analysis::StackBy::Category));
    }
}

void Timeline::follow_capture() {
    const Overview* overview = session_.overview();
    if (overview == nullptr) {
        return;
    }
    enable_item(*axis_, TimeAxis::Steps, overview->steps.has_value(),
                "This capture has no steps. Record it with a step pattern.");
    enable_item(*axis_, TimeAxis::Clock, overview->run.started_unix_us != 0, "The imported files hold no dates.");
    choose_stacking();
    plot_->annotate([&](Scene& scene) {
        scene.marks = overview->marks;
        scene.events = events_of(*overview);
    });
    show_axis();
    fit_view();
}

void Timeline::fit_view() {
    if (session_.overview() != nullptr) {
        const bool forecasts = session_.diagnosis() != nullptr && session_.diagnosis()->forecast;
        viewport_.set_extent({Time{}, session_.overview()->run.duration}, forecasts ? 0.1 : 0);
        plot_->redraw();
        emit plot_->view_changed();
    }
}

void Timeline::follow_selection() {
    const analysis::Report* report = session_.report();
    if (report == nullptr) {
        return;
    }
    choose_stacking();
    const TimeRange range = report->query.range;
    const bool moved = plot_->scene().selection != range;
    plot_->annotate([&](Scene& scene) { scene.selection = range; });
    const TimeRange view = viewport_.view();
    const bool chosen = session_.selection().at_peak || session_.selection().from;
    if (moved && chosen && (range.to < view.from || range.from > view.to)) {
        plot_->navigate(
            [&](Viewport& port) { port.show({range.from - view.length() / 2, range.from + view.length() / 2}); });
    }
    load_outline();
}

void Timeline::load_outline() {
    session_.ask(outline_, [](const analysis::Scope& scope, const analysis::SiteQuery& /*query*/) {
        return Outline{scope.footprint({Time{}, scope.run().duration}, 600), analysis::lanes_with_content(scope)};
    });
}

std::optional<int> Timeline::width_of_whole() const {
    const TimeRange view = viewport_.view();
    const TimeRange all = viewport_.extent();
    return view.from <= all.from && view.to >= all.to ? std::optional(plot_->width()) : std::nullopt;
}

void Timeline::follow_view() {
    follow_->setChecked(viewport_.follows());
    follow_->setVisible(session_.is_live());
    findChild<QToolButton*>(follow_->iconText())->setVisible(session_.is_live());
    // Making room for the forecast shows no new data, and a run that has grown brings a new outline.
    if (!asked_whole_ || asked_whole_ != width_of_whole() || !(lanes_.answer() || lanes_.is_pending())) {
        load_lanes();
    }
}

void Timeline::load_lanes() {
    asked_whole_ = width_of_whole();
    if (!outline_.answer() || session_.report() == nullptr) {
        return lanes_.clear();
    }
    // Half a view more on each side, so that panning shows data at once.
    const TimeRange view = viewport_.view();
    analysis::LaneRequest request{.range = {view.from - view.length() / 2, view.to + view.length() / 2},
                                  .points = static_cast<std::size_t>(plot_->width()),
                                  .stack_by = static_cast<analysis::StackBy>(stacking_->currentIndex()),
                                  .chosen = session_.focus() ? session_.focus()->stacks : std::vector<StackId>{}};
    std::ranges::copy_if(optional_lanes, std::inserter(request.kinds, request.kinds.end()),
                         [this](LaneKind kind) { return shows(kind); });
    const std::span sites(session_.report()->table.sites);
    std::ranges::copy(sites.first(std::min(sites.size(), analysis::most_named_bands)),
                      std::back_inserter(request.sites));
    session_.ask(lanes_, [request](const analysis::Scope& scope, const analysis::SiteQuery& /*query*/) {
        return analysis::timeline_lanes(scope, request);
    });
}

std::function<void()> Timeline::choice_for(const analysis::Band& band) {
    if (band.category) {
        return [this, category = band.category] {
            session_.select_category(session_.selection().filter.category == category ? std::nullopt : category);
        };
    }
    if (band.pid) {
        return [this, pid = *band.pid] { session_.select_processes({pid}); };
    }
    if (!band.site) {
        return nullptr;
    }
    return [this, row = *band.site] {
        if (session_.report() != nullptr && row < session_.report()->table.sites.size()) {
            session_.choose_site(row);
        }
    };
}

void Timeline::show_lanes() {
    std::vector<PlotLane> lanes;
    const auto category = session_.selection().filter.category;
    for (const analysis::Lane& lane :
         lanes_.answer() ? std::span(*lanes_.answer()) : std::span<const analysis::Lane>()) {
        PlotLane& shown = lanes.emplace_back(styled(lane, session_.selection().pids.size() != 1,
                                                    [this](const analysis::Band& band) { return choice_for(band); }));
        shown.forecast = forecast_for(session_, lane.kind);
        if (lane.kind == LaneKind::Memory && !lane.is_of_gpus && session_.overview() != nullptr) {
            fit_to_import(session_.overview()->run, shown);
        }
        for (std::size_t band = 0; band < lane.bands.size() && category; ++band) {
            QColor& colour = shown.traces[band].style.colour;
            colour = lane.bands[band].category.value_or(*category) == category ? colour : tinted(colour, 0.3);
        }
        if (lane.kind == LaneKind::Site && session_.focus()) {
            shown.title = session_.focus()->name;
        } else if (lane.kind == LaneKind::Site) {
            shown = {.title = shown.title, .if_empty = "No site is chosen."};
        }
    }
    if (lanes.empty()) {
        lanes.push_back({.if_empty = session_.report() == nullptr ? session_.why_no_report() : lanes_.why_missing()});
    }
    plot_->show_lanes(std::move(lanes));
}

void Timeline::show_axis() {
    if (const Overview* overview = session_.overview()) {
        const auto kind = static_cast<TimeAxis::Kind>(axis_->currentIndex());
        if ((kind == TimeAxis::Steps && !overview->steps) ||
            (kind == TimeAxis::Clock && overview->run.started_unix_us == 0)) {
            return axis_->setCurrentIndex(TimeAxis::Elapsed);
        }
        plot_->annotate([&](Scene& scene) { scene.axis = {kind, overview->run.started_unix_us, overview->steps}; });
    }
}

}  // namespace memtide::ui
