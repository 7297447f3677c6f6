#include "ui/capture/timeline.hpp"

#include <QMenu>

#include "analysis/queries/bands.hpp"
#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "ui/capture/tracks.hpp"
#include "ui/capture/views.hpp"
#include "ui/icons.hpp"
#include "ui/plot/lanes.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

using analysis::LaneKind;
using analysis::StackBy;

/// The tracks show when the other processes came and went.
std::vector<ProcessEvent> events_of(const Overview& overview) {
    if (!overview.run.exit.signal || overview.processes.empty()) {
        return {};
    }
    return {{overview.processes.front().ended.value_or(overview.run.duration),
             plain(analysis::describe_ending(overview.run))}};
}

/// The forecast is of the whole job, and the limits on descriptors and address space are each process's own.
std::optional<analysis::Forecast> forecast_for(const Session& session, LaneKind lane) {
    const auto forecast = session.diagnosis() != nullptr ? session.diagnosis()->forecast : std::nullopt;
    if (!forecast || !session.selection().request().pids.empty() || forecast->limit.kind >= LimitKind::Descriptors) {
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
        lane.title = plain(!run.measure.empty()  ? run.measure
                           : lane.traces.empty() ? "The files hold none of the host's memory"
                                                 : "Tensors on the GPU");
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
      periods_(new PeriodStrip(*plot_)),
      strip_(new OverviewStrip(*plot_)),
      stacking_(make_choice("Stack by", {"By kind", "By process", "By line"})),
      axis_(make_choice("Time axis", {"Elapsed", "Clock", "Steps"})),
      outline_(session.tasks(), "Reading the timeline",
               [this] {
                   strip_->show_curve(outline_.answer() ? outline_.answer()->footprint : Series{});
                   if (!earlier_.empty()) {
                       fit_view();
                   }
                   load_lanes();
               }),
      lanes_(session.tasks(), "Reading the timeline", [this] { show_lanes(); }) {
    make_tools();
    auto* tracks = new Tracks(session, *plot_);
    auto* body = new QWidget;
    auto* column = new QVBoxLayout(body);
    column->setContentsMargins({});
    column->setSpacing(0);
    for (QWidget* part : std::initializer_list<QWidget*>{periods_, plot_, strip_, tracks}) {
        column->addWidget(part, part == plot_ ? 1 : 0);
    }
    lay_out(*this, tools_, body);
    setFocusProxy(plot_);

    connect(plot_, &TimePlot::view_changed, this, &Timeline::follow_view);
    connect(plot_, &TimePlot::range_chosen, this, [this](TimeRange range) {
        // The run before may have been longer.
        const Time end = session_.overview() != nullptr ? session_.overview()->run.duration : range.to;
        session_.selection().select_range(TimeRange{std::min(range.from, end), std::min(range.to, end)});
    });
    connect(periods_, &PeriodStrip::chosen, &session.selection(), &Selection::select_period);
    connect(tracks, &Tracks::lane_toggled, this, [this](LaneKind kind) {
        if (opened_.erase(kind) == 0) {
            opened_.insert(kind);
        }
        load_lanes();
    });
    connect(stacking_, &QComboBox::currentIndexChanged, this, &Timeline::load_lanes);
    connect(stacking_, &QComboBox::activated, this, [this] { is_stacking_chosen_ = true; });
    connect(axis_, &QComboBox::currentIndexChanged, this, &Timeline::show_axis);
    connect(&session, &Session::overview_changed, this, &Timeline::follow_capture);
    connect(&session, &Session::diagnosis_changed, this, [this] {
        fit_view();
        follow_selection();
    });
    connect(&session, &Session::report_changed, this, &Timeline::follow_selection);
    connect(&session, &Session::pointed_at, this, [this](Time time) {
        plot_->annotate([&](Scene& scene) { scene.cursor = time; });
        if (const TimeRange view = viewport_.view(); time < view.from || time > view.to) {
            plot_->navigate([&](Viewport& port) { port.show({time - view.length() / 2, time + view.length() / 2}); });
        }
    });
    on_event(*this, QEvent::PaletteChange, [this] { show_lanes(); });
    follow_view();
}

Timeline::~Timeline() {
    // They refer to the viewport.
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

void Timeline::show_earlier_run(const std::filesystem::path& path) {
    earlier_ = path;
    follow_selection();
}

QWidget* Timeline::make_period_comparison() {
    QAction* compare = make_action(
        *this, {"&Compare with…", {Qt::Key_C}, "Compare the selected epoch or phase with another"}, nullptr);
    QToolButton* button = make_button_while_enabled(compare);
    connect(compare, &QAction::triggered, this, [this, button] {
        constexpr std::size_t most_choices = 24;
        const analysis::Period own = *session_.selection().period();
        const std::vector<analysis::Period> peers = periods_->peers();
        QMenu menu(this);
        for (std::size_t index = 0; index < peers.size(); index += (peers.size() + most_choices - 1) / most_choices) {
            const analysis::Period& other = peers[index];
            menu.addAction(button_text(plain(other.name).left(40)) + '\t' + plain(format_time(other.range.from)), this,
                           [&] {
                               own.range.from < other.range.from ? emit periods_chosen(own, other)
                                                                 : emit periods_chosen(other, own);
                           });
        }
        menu.exec(button->mapToGlobal(button->rect().bottomLeft()));
    });
    const auto follow = [this, compare] {
        periods_->mark_selected(session_.selection().period());
        compare->setEnabled(!periods_->peers().empty());
    };
    connect(&session_.selection(), &Selection::changed, this, follow);
    follow();
    return button;
}

void Timeline::make_tools() {
    QWidget* chips = make_chips(session_);
    addActions(chips->actions());
    QHBoxLayout* row = make_row({stacking_, chips, make_period_comparison(), nullptr, axis_});
    tools_ = row;
    follow_ = make_action(*this, {"Fo&llow", {Qt::Key_F}, "Keep the newest data in view", icon_of(Icon::Follow)},
                          [this] { plot_->navigate(&Viewport::follow); });
    follow_->setCheckable(true);
    row->addWidget(make_button_while_enabled(follow_, Qt::ToolButtonIconOnly));
    QAction* peak =
        make_action(*this, {"&Peak", {Qt::Key_P}, "Jump to the moment when most was live", icon_of(Icon::Peak)},
                    [this] { session_.selection().select_peak(); });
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
}

void Timeline::follow_capture() {
    const Overview* overview = session_.overview();
    asked_outline_.reset();
    if (overview == nullptr) {
        return;
    }
    enable_item(*axis_, TimeAxis::Steps, overview->steps.has_value(),
                "This capture has no steps. Record it with a step pattern.");
    enable_item(*axis_, TimeAxis::Clock, overview->run.started_unix_us != 0, "The imported files hold no dates.");
    periods_->show_periods(overview->epochs, overview->phases);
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
        const bool has_earlier = outline_.answer() && !outline_.answer()->earlier.empty();
        const Time end =
            std::max(session_.overview()->run.duration, has_earlier ? outline_.answer()->earlier.back().time : Time{});
        viewport_.set_extent({Time{}, end}, forecasts ? 0.1 : 0);
        plot_->redraw();
        emit plot_->view_changed();
    }
}

void Timeline::follow_selection() {
    const analysis::Report* report = session_.report();
    if (report == nullptr) {
        return;
    }
    if (!is_stacking_chosen_) {
        // Growth that no line made shows best by its kind.
        const analysis::Finding* culprit = session_.culprit();
        const bool is_mostly_free =
            report->after.device.is_gpu && culprit != nullptr && culprit->is_failure() &&
            report->table.total.live.count < report->after.footprint.value_or(Bytes{}).count / 2;
        const bool by_line =
            report->table.snapshots && !is_mostly_free &&
            (culprit == nullptr || culprit->site || culprit->is_failure() || report->run.is_imported());
        stacking_->setCurrentIndex(static_cast<int>(by_line ? StackBy::Site : StackBy::Category));
    }
    const TimeRange range = report->query.range;
    const bool moved = plot_->scene().selection != range;
    const bool chosen = session_.selection().request().at_peak || session_.selection().request().from;
    plot_->annotate([&](Scene& scene) {
        scene.selection = chosen ? std::optional(range) : std::nullopt;
        scene.labelled = range.to;
    });
    const TimeRange view = viewport_.view();
    if (moved && chosen && (range.to < view.from || range.from > view.to)) {
        plot_->navigate(
            [&](Viewport& port) { port.show({range.from - view.length() / 2, range.from + view.length() / 2}); });
    }
    const std::tuple question(report->pids, report->after.device, report->query.filter.hidden, report->run.duration,
                              earlier_);
    if (std::exchange(asked_outline_, question) == question && (outline_.answer() || outline_.is_pending())) {
        const auto is_same = [](const analysis::Site& one, const analysis::Site& other) {
            return one.heaviest == other.heaviest;
        };
        const bool has_lanes = lanes_.answer() && !lanes_.is_pending();
        return has_lanes && std::ranges::equal(lanes_.answer()->sites, sites_to_stack(), is_same) ? show_lanes()
                                                                                                  : load_lanes();
    }
    session_.ask(outline_, [earlier = earlier_](const analysis::Scope& scope, const analysis::SiteQuery& query) {
        constexpr std::size_t points = 600;
        const auto whole_of = [](const analysis::Scope& run) {
            return run.footprint({Time{}, run.run().duration}, points);
        };
        // The same lines are stacked whatever is selected, so that no band changes its colour.
        Outline outline{.footprint = whole_of(scope),
                        .table = analysis::top_sites(scope, {.range = scope.lifetime(),
                                                             .sort_by = analysis::SortBy::Peak,
                                                             .top = 200,
                                                             .filter = {.hidden = query.filter.hidden}})};
        if (!earlier.empty() && scope.whole_tree()) {
            outline.earlier = whole_of(analysis::Scope(store::CaptureReader(earlier).on(scope.device())));
        }
        return outline;
    });
}

std::optional<int> Timeline::width_of_whole() const {
    const TimeRange view = viewport_.view();
    const TimeRange all = viewport_.extent();
    return view.from <= all.from && view.to >= all.to ? std::optional(plot_->width()) : std::nullopt;
}

void Timeline::follow_view() {
    follow_->setChecked(viewport_.follows());
    follow_->setEnabled(session_.is_live());
    strip_->setVisible(!width_of_whole());
    // Making room for the forecast shows no new data, and a run that has grown brings a new outline.
    if (!asked_whole_ || asked_whole_ != width_of_whole() || !(lanes_.answer() || lanes_.is_pending())) {
        load_lanes();
    }
}

std::vector<analysis::Site> Timeline::sites_to_stack() const {
    const analysis::Finding* culprit = session_.culprit();
    const auto first = culprit != nullptr && culprit->site ? std::optional(culprit->site->place) : std::nullopt;
    return outline_.answer() ? analysis::sites_to_stack(outline_.answer()->table, first)
                             : std::vector<analysis::Site>{};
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
                                  .kinds = opened_,
                                  .stack_by = static_cast<StackBy>(stacking_->currentIndex())};
    request.sites = sites_to_stack();
    session_.ask(lanes_, [request](const analysis::Scope& scope, const analysis::SiteQuery& /*query*/) {
        return Lanes{analysis::timeline_lanes(scope, request), request.sites};
    });
}

std::function<void()> Timeline::choice_for(const analysis::Band& band) {
    Selection& selection = session_.selection();
    if (band.category) {
        return [&selection, category = band.category] {
            selection.select_category(selection.request().filter.category == category ? std::nullopt : category);
        };
    }
    if (!band.pids.empty()) {
        return [&selection, pids = band.pids] { selection.select_processes(pids); };
    }
    if (!band.site) {
        return nullptr;
    }
    return [this, site = lanes_.answer()->sites.at(*band.site)] {
        session_.choose({plain(analysis::short_name(site.place)), site.stacks, site.heaviest});
    };
}

void Timeline::colour_bands(const analysis::Lane& lane, PlotLane& shown) const {
    const analysis::Finding* culprit = session_.culprit();
    const auto category = session_.selection().request().filter.category;
    for (std::size_t index = 0; index < lane.bands.size(); ++index) {
        const analysis::Band& band = lane.bands[index];
        QColor& colour = shown.traces[index].style.colour;
        if (band.site && culprit != nullptr && culprit->site) {
            const bool is_culprit = lanes_.answer()->sites.at(*band.site).place == culprit->site->place;
            colour = is_culprit ? growth_colour(1) : tinted(colour, 0.7);
        } else if (category && band.category && band.category != category) {
            colour = tinted(colour, 0.3);
        }
    }
}

void Timeline::show_lanes() {
    std::vector<PlotLane> lanes;
    for (const analysis::Lane& lane :
         lanes_.answer() ? std::span(lanes_.answer()->lanes) : std::span<const analysis::Lane>()) {
        PlotLane& shown =
            lanes.emplace_back(styled(lane, [this](const analysis::Band& band) { return choice_for(band); }));
        shown.forecast = forecast_for(session_, lane.kind);
        colour_bands(lane, shown);
        if (lane.kind == LaneKind::Memory && !lane.is_of_gpus && session_.overview() != nullptr) {
            fit_to_import(session_.overview()->run, shown);
        }
        if (lane.kind == LaneKind::Memory && outline_.answer() && !outline_.answer()->earlier.empty()) {
            shown.traces.push_back({outline_.answer()->earlier,
                                    {.name = "Run before",
                                     .explanation = name_of_path(earlier_.filename()),
                                     .colour = before_colour(),
                                     .dashed = true}});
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
