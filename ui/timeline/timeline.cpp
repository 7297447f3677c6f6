#include "ui/timeline/timeline.hpp"

#include "model/quantities.hpp"
#include "ui/timeline/mark_painter.hpp"

namespace memtide::ui {
namespace {

constexpr Time narrowest_view = std::chrono::milliseconds(5);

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

}  // namespace

/// Only draws. The timeline above it takes the input.
class Timeline::Plot : public QCustomPlot {
public:
    explicit Plot(QWidget* parent) : QCustomPlot(parent) {
        setAttribute(Qt::WA_TransparentForMouseEvents);
        setFocusPolicy(Qt::NoFocus);
        setAutoAddPlottableToLegend(false);
        setBackground(palette().base());
        new Overlay(this, [this](QPainter& painter) { draw_overlay(painter); });
        show_lanes({}, true);
    }

    void show_lanes(std::vector<analysis::Lane> shown, bool whole_tree) {
        shown.resize(std::max<std::size_t>(shown.size(), 1));
        if (shown.size() != lanes.size()) {
            lanes.clear();
            clearPlottables();
            plotLayout()->clear();
            plotLayout()->setRowSpacing(0);
            while (lanes.size() < shown.size()) {
                lanes.emplace_back(*this, *margins_);
            }
        }
        for (std::size_t index = 0; index < lanes.size(); ++index) {
            lanes[index].show(shown[index], whole_tree);
            const bool last = index + 1 == lanes.size();
            plotLayout()->setRowStretchFactor(static_cast<int>(index), index == 0 ? 3.6 : last ? 1.4 : 1.1);
        }
        redraw();
    }

    void redraw() {
        // The number of ticks depends on the lanes' heights.
        updateLayout();
        for (LanePlot& lane : lanes) {
            lane.set_view({to_seconds(view.from), to_seconds(view.to)}, &lane == &lanes.back());
        }
        replot();
    }

    void redraw_overlay() { layer("overlay")->replot(); }

    std::vector<LanePlot> lanes;
    TimeRange view{Time{}, std::chrono::seconds(1)};
    std::vector<Mark> marks;
    std::optional<TimeRange> selection;
    std::optional<Time> pointer;

private:
    void draw_overlay(QPainter& painter) const {
        for (const LanePlot& lane : lanes) {
            painter.setClipping(false);
            lane.draw_legend(painter, pointer);
            const QRect area = lane.area()->rect();
            const auto x_of = [&](Time time) {
                return qRound(std::clamp<double>(lane.pixel_of(time), -10, width() + 10));
            };
            painter.setClipRect(area.adjusted(-1, 0, 1, 0));
            if (selection) {
                const int left = x_of(selection->from);
                const int right = x_of(selection->to);
                if (selection->length() > Time{}) {
                    // Fading the rest leaves the selection's colours as the legend has them.
                    const QColor veil = with_alpha(palette().window().color(), 150);
                    painter.fillRect(0, area.top(), left, area.height(), veil);
                    painter.fillRect(right, area.top(), width() - right, area.height(), veil);
                }
                painter.fillRect(left - 1, area.top(), 2, area.height(), selection_colour());
                painter.fillRect(right - 1, area.top(), 2, area.height(), selection_colour());
            }
            draw_marks(painter, lane, marks, view, &lane == &lanes.front());
            lane.draw_limit(painter);
            if (pointer) {
                painter.fillRect(x_of(*pointer), area.top(), 1, area.height(), muted_text(palette()));
            }
        }
        if (pointer) {
            draw_pointer_time(painter);
        }
    }

    void draw_pointer_time(QPainter& painter) const {
        const QString text = plain(format_time(*pointer));
        QRect box(0, lanes.back().area()->bottom() + 3, fontMetrics().horizontalAdvance(text) + 12,
                  fontMetrics().height() + 2);
        box.moveLeft(std::clamp(qRound(lanes.back().pixel_of(*pointer)) - box.width() / 2, 0,
                                std::max(0, width() - box.width())));
        painter.setClipping(false);
        painter.fillRect(box, palette().text());
        painter.setPen(palette().base().color());
        painter.drawText(box, Qt::AlignCenter, text);
    }

    QCPMarginGroup* margins_ = new QCPMarginGroup(this);
};

Timeline::Timeline(Session& session) : session_(session), plot_(new Plot(this)) {
    setObjectName("timeline");
    setAccessibleName("Timeline");
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setCursor(Qt::CrossCursor);
    setMinimumSize(320, 170);

    connect(&session, &Session::cleared, this, [this] {
        extent_ = {};
        plot_->selection.reset();
        plot_->marks.clear();
        plot_->show_lanes({}, true);
    });
    connect(&session, &Session::overview_changed, this, &Timeline::follow_capture);
    connect(&session, &Session::lanes_changed, this,
            [this] { plot_->show_lanes(session_.lanes(), !session_.process()); });
    connect(&session, &Session::report_changed, this, [this] {
        if (!drag_ || drag_->pans) {
            plot_->selection = session_.report()->query.range;
            plot_->redraw_overlay();
        }
    });
}

Timeline::~Timeline() = default;

TimeRange Timeline::view() const {
    return plot_->view;
}

QPoint Timeline::position_of(Time time) const {
    const LanePlot& lane = plot_->lanes.front();
    return {qRound(lane.pixel_of(time)), lane.area()->center().y()};
}

QStringList Timeline::read_out() const {
    QStringList entries;
    for (const LanePlot& lane : plot_->lanes) {
        entries += plot_->pointer ? lane.read_out(*plot_->pointer) : QStringList{};
    }
    return entries;
}

Time Timeline::time_at(double x) const {
    const QCPAxisRect& area = *plot_->lanes.front().area();
    const double share = std::clamp((x - area.left()) / std::max(1, area.width()), 0.0, 1.0);
    return view().from + from_seconds(share * to_seconds(view().length()));
}

/// A view of everything, or of the newest data, moves on with a capture that grows.
void Timeline::follow_capture() {
    plot_->marks = session_.overview()->marks;
    const TimeRange before =
        std::exchange(extent_, {Time{}, std::max(session_.overview()->run.duration, narrowest_view)});
    if (before.length() == Time{} || view() == before) {
        set_view(extent_);
    } else if (view().to == before.to && !drag_) {
        set_view({extent_.to - view().length(), extent_.to});
    }
}

void Timeline::set_view(TimeRange view) {
    if (extent_.length() == Time{}) {
        return;
    }
    const Time length = std::clamp(view.length(), narrowest_view, extent_.length());
    const Time from = std::clamp(view.from, extent_.from, extent_.to - length);
    plot_->view = {from, from + length};
    plot_->redraw();
    session_.set_view(plot_->view, width());
}

void Timeline::zoom_around(Time fixed, double factor) {
    factor = std::max(factor, to_seconds(narrowest_view) / to_seconds(view().length()));
    const auto scaled = [&](Time end) { return fixed + from_seconds(to_seconds(end - fixed) * factor); };
    set_view({scaled(view().from), scaled(view().to)});
}

void Timeline::zoom(double factor) {
    zoom_around(view().from + view().length() / 2, factor);
}

void Timeline::pan(double share) {
    const Time step = from_seconds(to_seconds(view().length()) * share);
    set_view({view().from + step, view().to + step});
}

void Timeline::show_all() {
    set_view(extent_);
}

TimeRange Timeline::dragged_range(double x) const {
    // A hand that shakes while clicking still means a moment.
    const double end = std::abs(x - drag_->x) < 4 ? drag_->x : x;
    const Time last = session_.overview()->run.duration;
    return {std::min(time_at(std::min(drag_->x, end)), last), std::min(time_at(std::max(drag_->x, end)), last)};
}

void Timeline::mousePressEvent(QMouseEvent* event) {
    if (session_.overview()) {
        const bool pans = event->button() != Qt::LeftButton || event->modifiers().testFlag(Qt::ShiftModifier);
        drag_ = {event->position().x(), view(), pans};
        setCursor(pans ? Qt::ClosedHandCursor : Qt::CrossCursor);
    }
}

void Timeline::mouseMoveEvent(QMouseEvent* event) {
    const double x = event->position().x();
    if (drag_ && drag_->pans) {
        plot_->view = drag_->view;
        pan((drag_->x - x) / std::max(1, plot_->lanes.front().area()->width()));
    } else if (drag_) {
        plot_->selection = dragged_range(x);
    }
    plot_->pointer = time_at(x);
    plot_->redraw_overlay();
}

void Timeline::mouseReleaseEvent(QMouseEvent* event) {
    if (drag_ && !drag_->pans && session_.overview()) {
        plot_->selection = dragged_range(event->position().x());
        plot_->redraw_overlay();
        session_.select_range(plot_->selection);
    }
    drag_.reset();
    setCursor(Qt::CrossCursor);
}

void Timeline::wheelEvent(QWheelEvent* event) {
    constexpr double notch = 120;
    const QPoint turn = event->angleDelta();
    if (std::abs(turn.x()) > std::abs(turn.y()) || event->modifiers().testFlag(Qt::ShiftModifier)) {
        pan(-(turn.x() + turn.y()) / notch / 10);
    } else {
        zoom_around(time_at(event->position().x()), std::pow(0.75, turn.y() / notch));
    }
    plot_->pointer = time_at(event->position().x());
    plot_->redraw_overlay();
}

void Timeline::leaveEvent(QEvent* /*event*/) {
    plot_->pointer.reset();
    plot_->redraw_overlay();
}

void Timeline::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right) {
        pan(event->key() == Qt::Key_Left ? -0.2 : 0.2);
    } else {
        QWidget::keyPressEvent(event);
    }
}

void Timeline::resizeEvent(QResizeEvent* /*event*/) {
    plot_->resize(size());
    plot_->setViewport(rect());
    set_view(view());
}

bool Timeline::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* request = static_cast<QHelpEvent*>(event);
    QString text;
    for (const LanePlot& lane : plot_->lanes) {
        text += lane.explain_at(request->pos());
    }
    QToolTip::showText(request->globalPos(), text.isEmpty() ? text : tooltip(text), this);
    return true;
}

}  // namespace memtide::ui
