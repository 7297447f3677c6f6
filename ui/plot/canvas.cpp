#include "ui/plot/canvas.hpp"

#include "ui/plot/annotations.hpp"
#include "ui/plot/curve_plottable.hpp"
#include "ui/plot/read_out.hpp"
#include "ui/plot/tickers.hpp"

namespace memtide::ui {
namespace {

/// Paints on a layer of its own, so that following the pointer does not redraw the curves.
class Overlay : public QCPLayerable {
public:
    Overlay(QCustomPlot* plot, std::function<void(QPainter&)> paint)
        : QCPLayerable(plot, "overlay"), paint_(std::move(paint)) {}

private:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }
    void draw(QCPPainter* painter) override { paint_(*painter); }

    std::function<void(QPainter&)> paint_;
};

int left_margin(const QWidget& plot) {
    return plot.fontMetrics().horizontalAdvance("0000 MiB") + 6;
}

int right_margin(const QWidget& plot) {
    return std::min(plot.fontMetrics().height() * 16, plot.width() * 2 / 5);
}

double scale_for(const PlotLane& lane, TimeRange view) {
    std::int64_t highest = 0;
    for (const Trace& trace : lane.traces) {
        highest = std::max(highest,
                           analysis::highest_point(analysis::points_around(trace.points, view)).value_or(Point{}).max);
    }
    highest = std::max({highest, lane.least_height,
                        lane.unit == Unit::Bytes     ? mib
                        : lane.unit == Unit::Percent ? 100
                                                     : 4});
    if (lane.limit && lane.limit->size / 3 <= highest) {
        highest = std::max(highest, lane.limit->size);
    }
    return static_cast<double>(highest) * (lane.forecast ? 1.16 : 1.06);
}

}  // namespace

Canvas::Canvas(const Scene& scene, QWidget* parent) : QCustomPlot(parent), scene_(scene) {
    setAttribute(Qt::WA_TransparentForMouseEvents);
    setFocusPolicy(Qt::NoFocus);
    // Painting in the middle of the window's resize leaves stale pixels around other widgets.
    setPlottingHint(QCP::phImmediateRefresh, false);
    setAutoAddPlottableToLegend(false);
    // The cache keeps a label's old colour.
    setPlottingHint(QCP::phCacheLabels, false);
    new Overlay(this, [this](QPainter& painter) { draw_overlay(painter); });
    rebuild();
}

int Canvas::least_height() const {
    return fontMetrics().height() * (7 + 2 * (static_cast<int>(scene_.lanes.size()) - 1));
}

void Canvas::rebuild() {
    setBackground(QGuiApplication::palette().base());
    clearPlottables();
    plotLayout()->clear();
    plotLayout()->setRowSpacing(0);
    for (const PlotLane& lane : scene_.lanes) {
        add_lane(lane);
    }
    frames_.resize(scene_.lanes.size());
    // A resize can paint before the next redraw, and the old legends point into the old lanes.
    for (LaneFrame& frame : frames_) {
        frame.legend = {};
    }
}

void Canvas::add_lane(const PlotLane& lane) {
    auto* area = new QCPAxisRect(this);
    const int row = plotLayout()->rowCount();
    plotLayout()->addElement(row, 0, area);
    plotLayout()->setRowStretchFactor(row, row == 0 ? 3.4 : 1);
    area->setMarginGroup(QCP::msLeft | QCP::msRight, margins_);
    area->setMinimumSize(50, fontMetrics().height());
    for (QCPAxis* axis : area->axes()) {
        axis->setLayer("axes");
        axis->setBasePen(axis->orientation() == Qt::Horizontal ? QPen(muted_text()) : QPen(Qt::NoPen));
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
        axis->setTickLabelColor(muted_text());
        axis->setTickLabelFont(font());
        axis->setTickLabelPadding(3);
        axis->setPadding(1);
        axis->grid()->setLayer("grid");
        axis->grid()->setPen(with_alpha(muted_text(), 40));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
    area->axis(QCPAxis::atBottom)->setTickLabels(&lane == &scene_.lanes.back());
    std::vector<std::int64_t> stacked;
    for (const Trace& trace : lane.traces) {
        auto* drawn = new CurvePlottable(area->axis(QCPAxis::atBottom), area->axis(QCPAxis::atLeft));
        drawn->points = trace.points;
        drawn->style = trace.style;
        if (trace.is_band) {
            stacked.resize(trace.points.size());
            drawn->base = stacked;
            std::ranges::transform(stacked, trace.points, stacked.begin(), std::plus{}, {}, &Point::value);
        }
    }
}

void Canvas::redraw(TimeRange view) {
    const auto area_of = [&](std::size_t lane) { return axisRect(static_cast<int>(lane)); };
    for (std::size_t lane = 0; lane < frames_.size(); ++lane) {
        const int top = scene_.lanes[lane].title.isEmpty() ? 8 : fontMetrics().height() + 4;
        area_of(lane)->setMinimumMargins({left_margin(*this), top, right_margin(*this), 3});
        area_of(lane)->axis(QCPAxis::atBottom)->setRange(to_seconds(view.from), to_seconds(view.to));
        area_of(lane)->axis(QCPAxis::atBottom)->setTicker(make_time_ticker(scene_.axis, width() - right_margin(*this)));
    }
    // The number of ticks depends on the lanes' heights.
    updateLayout();
    for (std::size_t lane = 0; lane < frames_.size(); ++lane) {
        frames_[lane].highest = scale_for(scene_.lanes[lane], view);
        area_of(lane)->axis(QCPAxis::atLeft)->setRange(0, frames_[lane].highest);
        area_of(lane)
            ->axis(QCPAxis::atLeft)
            ->setTicker(make_value_ticker(scene_.lanes[lane].unit, area_of(lane)->height()));
    }
    updateLayout();
    for (std::size_t lane = 0; lane < frames_.size(); ++lane) {
        frames_[lane].area = area_of(lane)->rect();
        frames_[lane].view = view;
        const QRect area = frames_[lane].area;
        frames_[lane].legend =
            Legend(scene_.lanes[lane], std::clamp(scene_.labelled.value_or(view.to), view.from, view.to),
                   {area.right() + 10, area.top(), right_margin(*this) - 18, area.height()}, frames_[lane].highest,
                   fontMetrics().height() + 2);
    }
    // While panning, a new view and the data for the one before arrive together.
    replot(rpQueuedReplot);
}

void Canvas::paintEvent(QPaintEvent* event) {
    if (mReplotQueued) {
        replot();
    }
    QCustomPlot::paintEvent(event);
}

std::size_t Canvas::lane_at(QPoint position) const {
    const auto below =
        std::ranges::find_if(frames_, [&](const LaneFrame& frame) { return position.y() <= frame.area.bottom(); });
    return std::min(static_cast<std::size_t>(below - frames_.begin()), frames_.size() - 1);
}

void Canvas::paint_with(QCPPainter& painter) {
    pointer.reset();
    toPainter(&painter, width(), height());
}

void Canvas::draw_overlay(QPainter& painter) const {
    for (std::size_t index = 0; index < frames_.size(); ++index) {
        const LaneFrame& frame = frames_[index];
        const PlotLane& lane = scene_.lanes[index];
        painter.setClipping(false);
        frame.legend.draw(painter, lane);
        painter.setPen(muted_text());
        painter.drawText(frame.area.topLeft() - QPoint(0, 5), lane.title);
        painter.setClipRect(frame.area.adjusted(-6, 0, 6, 1));
        if (scene_.selection) {
            draw_selection(painter, frame, *scene_.selection);
        }
        draw_marks(painter, frame, scene_.marks, index == 0);
        draw_events(painter, frame, index == 0 ? std::span(scene_.events) : std::span<const ProcessEvent>());
        draw_outlook(painter, frame, lane);
        if (lane.traces.empty()) {
            painter.setPen(muted_text());
            painter.drawText(frame.area, Qt::AlignCenter | Qt::TextWordWrap, lane.if_empty);
        }
        const auto draw_line = [&](double x, int width, const QColor& colour) {
            painter.fillRect(qRound(x) - width / 2, frame.area.top(), width, frame.area.height(), colour);
        };
        if (scene_.cursor) {
            draw_line(frame.x_of(*scene_.cursor), 2, QGuiApplication::palette().text().color());
        }
        for (const auto& [time, colour] : scene_.pins) {
            draw_line(frame.x_of(time), 2, colour);
        }
        if (pointer) {
            draw_line(frame.x_of(frame.time_at(pointer->x())), 1, muted_text());
        }
    }
    painter.setClipping(false);
    if (const std::size_t lane = pointer ? lane_at(*pointer) : 0;
        pointer && frames_[lane].area.adjusted(-4, 0, 4, 4).contains(*pointer)) {
        const auto lines = read_out(scene_, lane, frames_[lane], frames_[lane].time_at(pointer->x()));
        draw_read_out(painter, lines, *pointer, visibleRegion().boundingRect());
    }
}

}  // namespace memtide::ui
