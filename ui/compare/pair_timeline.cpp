#include "ui/compare/pair_timeline.hpp"

#include "model/quantities.hpp"
#include "ui/icons.hpp"
#include "ui/plot/lanes.hpp"
#include "ui/text.hpp"
#include "ui/widgets/chip.hpp"
#include "ui/widgets/device_choice.hpp"
#include "ui/widgets/parts.hpp"
#include "ui/widgets/saving.hpp"

namespace memtide::ui {
namespace {

using analysis::Alignment;
using analysis::Lane;
using analysis::LaneKind;

constexpr int by_step = 1;
constexpr int first_mark = 2;
constexpr std::size_t most_marks = 100;

Both<std::vector<Lane>> read_lanes(const Both<store::CaptureReader>& captures, const Both<Alignment>& aligned,
                                   TimeRange axis, std::size_t points) {
    const Both<analysis::Scope> scopes{analysis::Scope(captures[0]), analysis::Scope(captures[1])};
    std::set<LaneKind> kinds = analysis::lanes_with_content(scopes[0]);
    kinds.merge(analysis::lanes_with_content(scopes[1]));
    // The ledger has the shared memory already, and the room is scarce.
    std::erase_if(kinds, [](LaneKind kind) { return kind != LaneKind::Gpu; });
    Both<std::vector<Lane>> lanes;
    for (std::size_t side = 0; side < 2; ++side) {
        const Alignment& alignment = aligned[side];
        lanes[side] = analysis::timeline_lanes(
            scopes[side], {{alignment.to_time(axis.from), alignment.to_time(axis.to)}, points, kinds});
        for (Lane& lane : lanes[side]) {
            std::erase_if(lane.curves, [](const analysis::Curve& curve) {
                return curve.kind != analysis::CurveKind::Footprint && curve.kind != analysis::CurveKind::GpuJob;
            });
            for (analysis::Curve& curve : lane.curves) {
                curve.points = alignment.to_axis(curve.points);
            }
            for (analysis::Band& band : lane.bands) {
                band.points = alignment.to_axis(band.points);
            }
        }
    }
    return lanes;
}

std::int64_t highest_in(const Lane& lane, TimeRange view) {
    std::int64_t highest = 0;
    for (const analysis::Curve& curve : lane.curves) {
        highest = std::max(highest,
                           analysis::highest_point(analysis::points_around(curve.points, view)).value_or(Point{}).max);
    }
    return highest;
}

}  // namespace

PairTimeline::PairTimeline(RunPair& pair)
    : pair_(pair),
      plots_{new TimePlot("Timeline before", viewport_), new TimePlot("Timeline after", viewport_)},
      arrangement_(make_choice("Arrangement", {"Overlaid", "Side by side"})),
      alignment_(make_choice("Alignment", {"Aligned by start", "Aligned by step"})),
      lanes_(pair.tasks(), "Reading the timelines", [this] { show_lanes(); }) {
    alignment_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    QHBoxLayout* plots = make_row({plots_[0], plots_[1]});
    area_->setLayout(plots);
    plots_[1]->hide();
    make_tools();
    lay_out(*this, tools_, area_);
    setFocusProxy(plots_[0]);

    for (TimePlot* plot : plots_) {
        plots->setStretchFactor(plot, 1);
        connect(plot, &TimePlot::range_chosen, this, &PairTimeline::compare_over);
    }
    connect(plots_[1], &TimePlot::view_changed, plots_[0], &TimePlot::view_changed);
    connect(plots_[0], &TimePlot::view_changed, this, [this] {
        show_lanes();
        load_lanes();
    });
    connect(arrangement_, &QComboBox::activated, this, [this] {
        plots_[1]->setVisible(!is_overlaid());
        show_lanes();
        show_moments();
    });
    connect(alignment_, &QComboBox::activated, this, [this] {
        wanted_alignment_ = alignment_->currentText();
        align();
    });
    connect(&pair, &RunPair::overviews_changed, this, &PairTimeline::offer_alignments);
    connect(&pair, &RunPair::comparison_changed, this, &PairTimeline::show_moments);
    on_event(*this, QEvent::PaletteChange, [this] { show_lanes(); });
}

PairTimeline::~PairTimeline() {
    // The plots refer to the viewport.
    delete area_;
}

void PairTimeline::make_tools() {
    auto* device = new DeviceChoice;
    auto* range = new Chip(
        "Range chip",
        "Click the timeline to compare at another point, or drag over it to compare the growth within a range.");
    QAction* peaks =
        make_action(*this, {"&Peaks", {Qt::Key_P}, "Compare each run at its own peak", icon_of(Icon::Peak)}, [this] {
            pair_.clear_range();
            pair_.change([](analysis::CompareRequest& request) { request.at_peak = true; });
        });
    peaks->setEnabled(!pair_.periods());
    tools_ = make_row({arrangement_, device, range, nullptr, alignment_, make_button_while_enabled(peaks)});
    for (QAction* action : plots_[0]->make_navigation(*this)) {
        tools_->addWidget(make_button(action));
    }
    if (pair_.periods()) {
        alignment_->hide();
    }
    connect(range, &Chip::clicked, &pair_, &RunPair::clear_range);
    connect(device, &QComboBox::activated, this,
            [this, device](int index) { pair_.select_device(device->device_at(index)); });
    connect(&pair_, &RunPair::comparison_changed, this, [=, this] {
        const auto& both = pair_.comparison();
        const analysis::CompareRequest& request = pair_.request();
        if (both) {
            const std::vector<Device>& earlier = pair_.overviews()->front().devices;
            device->show_devices(earlier.size() > 1 ? pair_.overviews()->back().devices : earlier,
                                 both->after.balance.device);
        }
        range->show_text(
            !both ? ""
            : request.before_from
                ? plain("Growth, " + format_time(*request.after_from) + " – " + format_time(both->after.at))
            : both->at_peaks    ? "At their peaks"
            : request.before_at ? plain("At " + format_time(both->before.at) + " and " + format_time(both->after.at))
                                : "Near their ends",
            request.at_peak || request.before_at);
    });
}

void PairTimeline::compare_over(TimeRange axis) {
    if (!aligned_) {
        return;
    }
    // Only where both runs have got to is like compared with like.
    for (const Alignment& run : *aligned_) {
        axis = {std::clamp(axis.from, run.extent().from, run.extent().to),
                std::clamp(axis.to, run.extent().from, run.extent().to)};
    }
    pair_.change([&](analysis::CompareRequest& request) {
        const auto& [before, after] = *aligned_;
        const bool is_range = axis.length() > Time{};
        request.at_peak = false;
        request.before_at = before.to_time(axis.to);
        request.after_at = after.to_time(axis.to);
        request.before_from = is_range ? std::optional(before.to_time(axis.from)) : std::nullopt;
        request.after_from = is_range ? std::optional(after.to_time(axis.from)) : std::nullopt;
    });
}

void PairTimeline::offer_alignments() {
    const Both<Overview>* runs = pair_.overviews();
    marks_ = runs != nullptr ? analysis::shared_marks((*runs)[0].marks, (*runs)[1].marks) : decltype(marks_){};
    marks_.resize(std::min(marks_.size(), most_marks));
    while (alignment_->count() > first_mark) {
        alignment_->removeItem(first_mark);
    }
    for (const analysis::SharedMark& mark : marks_) {
        alignment_->addItem("Aligned at “" + plain(mark.label).left(28) + "”");
    }
    const bool have_steps = runs != nullptr && (*runs)[0].steps && (*runs)[1].steps;
    enable_item(*alignment_, by_step, have_steps, "Both runs need steps. Record them with a step pattern.");
    const int index = std::max(0, alignment_->findText(wanted_alignment_));
    alignment_->setCurrentIndex(index == by_step && !have_steps ? 0 : index);
    align();
}

void PairTimeline::align() {
    viewport_ = {};
    aligned_.reset();
    lanes_.clear();
    if (pair_.overviews() == nullptr) {
        return;
    }
    const auto& [before, after] = *pair_.overviews();
    const int choice = alignment_->currentIndex();
    const auto& periods = pair_.periods();
    const analysis::SharedMark origin =
        periods ? analysis::SharedMark{.before = periods->front().range.from, .after = periods->back().range.from}
        : choice >= first_mark ? marks_.at(static_cast<std::size_t>(choice - first_mark))
                               : analysis::SharedMark{};
    aligned_ = choice == by_step ? Both<Alignment>{*before.steps, *after.steps}
                                 : Both<Alignment>{Alignment::shifted(before.run.duration, origin.before),
                                                   Alignment::shifted(after.run.duration, origin.after)};
    const auto [one, other] = std::pair((*aligned_)[0].extent(), (*aligned_)[1].extent());
    viewport_.set_extent(
        periods ? TimeRange{Time{}, std::max(periods->front().range.length(), periods->back().range.length())}
                : TimeRange{std::min(one.from, other.from), std::max(one.to, other.to)},
        0);
    for (std::size_t side = 0; side < 2; ++side) {
        plots_[side]->annotate([&](Scene& scene) {
            scene.axis = {choice == by_step ? TimeAxis::Steps : TimeAxis::Elapsed};
            scene.marks = (*pair_.overviews())[side].marks;
            std::erase_if(scene.marks, [&](const Mark& mark) { return !(*aligned_)[side].covers(mark.time); });
            for (Mark& mark : scene.marks) {
                mark.time = (*aligned_)[side].to_axis(mark.time);
            }
        });
    }
    show_moments();
    emit plots_[0]->view_changed();
}

void PairTimeline::load_lanes() {
    if (aligned_) {
        const TimeRange view = viewport_.view();
        lanes_.ask([paths = pair_.paths(), device = pair_.device(), aligned = *aligned_, view,
                    points = width()](const std::stop_token& stop) {
            return read_lanes(
                {store::CaptureReader(paths[0], stop).on(device), store::CaptureReader(paths[1], stop).on(device)},
                aligned, {view.from - view.length() / 2, view.to + view.length() / 2},
                static_cast<std::size_t>(points));
        });
    }
}

std::vector<PlotLane> PairTimeline::overlaid() const {
    std::vector<PlotLane> shown;
    for (std::size_t side = 0; side < 2; ++side) {
        const Lanes& lanes = (*lanes_.answer())[side];
        shown.resize(std::max(shown.size(), lanes.size()));
        for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
            shown[lane].title = lane == 0 ? "" : title_of(lanes[lane].kind);
            for (const analysis::Curve& curve : lanes[lane].curves) {
                shown[lane].traces.push_back({curve.points,
                                              {pair_.name_of(side), name_of_path(pair_.paths()[side].filename()),
                                               side == 0 ? before_colour() : after_colour(), true}});
            }
        }
    }
    return shown;
}

void PairTimeline::show_lanes() {
    const auto& answer = lanes_.answer();
    if (answer && is_overlaid()) {
        return plots_[0]->show_lanes(overlaid());
    }
    for (std::size_t side = 0; side < 2; ++side) {
        std::vector<PlotLane> shown;
        for (std::size_t lane = 0; answer && lane < (*answer)[side].size(); ++lane) {
            shown.push_back(styled((*answer)[side][lane], [](const analysis::Band&) { return nullptr; }));
            shown.back().title = lane == 0 ? pair_.name_of(side) : shown.back().title;
            if (const Lanes& others = (*answer)[1 - side]; lane < others.size()) {
                shown.back().least_height = highest_in(others[lane], viewport_.view());
            }
        }
        if (shown.empty()) {
            shown.push_back(
                {.title = pair_.name_of(side), .if_empty = aligned_ ? lanes_.why_missing() : pair_.why_missing()});
        }
        plots_[side]->show_lanes(std::move(shown));
    }
}

void PairTimeline::show_moments() {
    const auto& comparison = pair_.comparison();
    Both<std::optional<Time>> moments;
    if (comparison && aligned_) {
        moments = {(*aligned_)[0].to_axis(comparison->before.at), (*aligned_)[1].to_axis(comparison->after.at)};
    }
    for (std::size_t side = 0; side < 2; ++side) {
        plots_[side]->annotate([&](Scene& scene) {
            scene.selection.reset();
            scene.pins.clear();
            scene.labelled = moments[side];
            if (const auto& from = pair_.request().before_from; moments[0] && from) {
                scene.selection = {aligned_->front().to_axis(*from), *moments[0]};
            } else if (moments[side] && is_overlaid()) {
                scene.pins = {{*moments[0], before_colour()}, {*moments[1], after_colour()}};
            } else if (moments[side]) {
                scene.selection = {*moments[side], *moments[side]};
            }
        });
    }
}

void PairTimeline::save_picture() {
    ui::save_picture(*this, "Comparison", area_->size(), [this](QPaintDevice& device) {
        plots_[0]->paint_onto(device, is_overlaid() ? nullptr : plots_[1]);
    });
}

}  // namespace memtide::ui
