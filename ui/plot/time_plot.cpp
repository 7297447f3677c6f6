#include "ui/plot/time_plot.hpp"

#include "ui/icons.hpp"
#include "ui/plot/canvas.hpp"
#include "ui/plot/read_out.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {

TimePlot::TimePlot(const QString& name, Viewport& viewport) : viewport_(viewport), canvas_(new Canvas(scene_, this)) {
    name_widget(*this, name);
    setAccessibleDescription(
        "Drag to select a range, or click for a moment. The arrow keys pan, and Enter selects what is in view.");
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(240, canvas_->least_height());
}

TimePlot::~TimePlot() {
    // It refers to the scene.
    delete canvas_;
}

void TimePlot::show_lanes(std::vector<PlotLane> lanes) {
    scene_.lanes = std::move(lanes);
    scene_.lanes.resize(std::max<std::size_t>(scene_.lanes.size(), 1));
    canvas_->rebuild();
    setMinimumHeight(canvas_->least_height());
    redraw();
}

void TimePlot::annotate(const std::function<void(Scene&)>& change) {
    const auto dragged = scene_.selection;
    change(scene_);
    scene_.selection = drag_ && !drag_->pans ? dragged : scene_.selection;
    redraw();
}

void TimePlot::redraw() {
    canvas_->redraw(viewport_.view());
}

void TimePlot::show_change() {
    redraw();
    emit view_changed();
}

void TimePlot::navigate(const std::function<void(Viewport&)>& change, bool remembered) {
    Viewport tried = viewport_;
    change(tried);
    if (remembered && tried.view() != viewport_.view()) {
        viewport_.remember();
    }
    change(viewport_);
    show_change();
}

QList<QAction*> TimePlot::make_navigation(QWidget& owner) {
    const auto go = [this](bool forward) {
        viewport_.go(forward);
        show_change();
    };
    const auto zoom = [this](double factor) {
        // A view of the newest data stays one. Any other closes in on the selection.
        navigate([&](Viewport& port) {
            const TimeRange view = port.view();
            const Time middle =
                scene_.selection ? scene_.selection->from + scene_.selection->length() / 2 : Time::min();
            const bool whole = view.from == port.extent().from;
            port.zoom(port.follows() && !whole                   ? port.extent().to
                      : middle >= view.from && middle <= view.to ? middle
                                                                 : view.from + view.length() / 2,
                      factor);
        });
    };
    QList<QAction*> actions{
        make_action(owner, {"&Back", {Qt::ALT | Qt::Key_Left}, "The view before", icon_of(Icon::Back)},
                    [go] { go(false); }),
        make_action(owner, {"&Forward", {Qt::ALT | Qt::Key_Right}, "The view after", icon_of(Icon::Forward)},
                    [go] { go(true); }),
        make_action(owner, {"Zoom &in", {Qt::Key_Plus, Qt::Key_Equal, QKeySequence::ZoomIn}, "", icon_of(Icon::ZoomIn)},
                    [zoom] { zoom(0.5); }),
        make_action(owner, {"Zoom &out", {Qt::Key_Minus, QKeySequence::ZoomOut}, "", icon_of(Icon::ZoomOut)},
                    [zoom] { zoom(2); }),
        make_action(owner, {"Show &all", {Qt::Key_0, Qt::CTRL | Qt::Key_0}, "", icon_of(Icon::ShowAll)},
                    [this] { navigate(&Viewport::show_all); })};
    const auto refresh = [this, actions] {
        actions[0]->setEnabled(viewport_.can_go(false));
        actions[1]->setEnabled(viewport_.can_go(true));
    };
    connect(this, &TimePlot::view_changed, &owner, refresh);
    refresh();
    return actions;
}

void TimePlot::paint_onto(QPaintDevice& device, TimePlot* neighbour) {
    QCPPainter painter(&device);
    painter.setMode(QCPPainter::pmVectorized, device.devType() != QInternal::Image);
    painter.fillRect(0, 0, device.width(), device.height(), palette().base());
    canvas_->paint_with(painter);
    if (neighbour != nullptr) {
        painter.translate(neighbour->pos() - pos());
        neighbour->canvas_->paint_with(painter);
    }
}

QPoint TimePlot::position_of(Time time) const {
    const LaneFrame& frame = canvas_->frames().front();
    return {qRound(frame.x_of(time)), frame.area.center().y()};
}

std::pair<int, int> TimePlot::horizontal_extent() const {
    return {canvas_->frames().front().area.left(), canvas_->frames().front().area.right()};
}

QStringList TimePlot::read_out() const {
    QStringList texts;
    if (const auto pointer = canvas_->pointer) {
        const std::size_t lane = canvas_->lane_at(*pointer);
        const LaneFrame& frame = canvas_->frames()[lane];
        for (const ReadOutLine& line : ui::read_out(scene_, lane, frame, frame.time_at(pointer->x()))) {
            texts << (line.name + ' ' + line.value).trimmed();
        }
    }
    return texts;
}

const Trace* TimePlot::legend_entry_at(QPoint position) const {
    const std::size_t lane = canvas_->lane_at(position);
    const LaneFrame& frame = canvas_->frames()[lane];
    const auto trace = frame.legend.trace_at(position);
    return trace ? &scene_.lanes[lane].traces[*trace] : nullptr;
}

TimeRange TimePlot::dragged_range(double x) const {
    // A hand that shakes while clicking still means a moment.
    const Time end = std::abs(x - drag_->x) < 4 ? drag_->time : canvas_->frames().front().time_at(x);
    const Time last = viewport_.extent().to;
    return {std::min({drag_->time, end, last}), std::min(std::max(drag_->time, end), last)};
}

void TimePlot::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::BackButton || event->button() == Qt::ForwardButton) {
        viewport_.go(event->button() == Qt::ForwardButton);
        return show_change();
    }
    if (const Trace* trace = legend_entry_at(event->pos())) {
        // A copy, since choosing may replace the lanes.
        if (const auto choose = trace->choose) {
            choose();
        }
    } else if (viewport_.extent().length() > Time{}) {
        const bool pans = event->button() != Qt::LeftButton || event->modifiers().testFlag(Qt::ShiftModifier);
        drag_ = {event->position().x(), canvas_->frames().front().time_at(event->position().x()), viewport_.view(),
                 pans};
        if (pans) {
            viewport_.remember();
        }
    }
}

void TimePlot::mouseMoveEvent(QMouseEvent* event) {
    const double x = event->position().x();
    const Trace* entry = drag_ ? nullptr : legend_entry_at(event->pos());
    setCursor(drag_ && drag_->pans                ? Qt::ClosedHandCursor
              : entry != nullptr && entry->choose ? Qt::PointingHandCursor
                                                  : Qt::CrossCursor);
    canvas_->pointer = event->pos();
    if (drag_ && drag_->pans) {
        viewport_.show(drag_->view);
        viewport_.pan((drag_->x - x) / std::max(1, canvas_->frames().front().area.width()));
        return show_change();
    }
    if (drag_) {
        scene_.selection = dragged_range(x);
    }
    canvas_->redraw_overlay();
}

void TimePlot::mouseReleaseEvent(QMouseEvent* event) {
    const auto chosen = drag_ && !drag_->pans ? std::optional(dragged_range(event->position().x())) : std::nullopt;
    drag_.reset();
    if (chosen) {
        scene_.selection = chosen;
        canvas_->redraw_overlay();
        emit range_chosen(*chosen);
    }
}

void TimePlot::wheelEvent(QWheelEvent* event) {
    constexpr double notch = 120;
    // One spin of the wheel is one entry in the history.
    if (!since_wheel_.isValid() || since_wheel_.elapsed() > 700) {
        viewport_.remember();
    }
    since_wheel_.start();
    const QPoint turn = event->angleDelta();
    if (std::abs(turn.x()) > std::abs(turn.y()) || event->modifiers().testFlag(Qt::ShiftModifier)) {
        viewport_.pan(-(turn.x() + turn.y()) / notch / 10);
    } else {
        viewport_.zoom(canvas_->frames().front().time_at(event->position().x()), std::pow(0.75, turn.y() / notch));
    }
    show_change();
}

void TimePlot::leaveEvent(QEvent* /*event*/) {
    canvas_->pointer.reset();
    canvas_->redraw_overlay();
}

void TimePlot::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right) {
        viewport_.pan(event->key() == Qt::Key_Left ? -0.2 : 0.2);
        show_change();
    } else if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) &&
               viewport_.extent().length() > Time{}) {
        emit range_chosen({viewport_.view().from, std::min(viewport_.view().to, viewport_.extent().to)});
    } else {
        QWidget::keyPressEvent(event);
    }
}

void TimePlot::resizeEvent(QResizeEvent* /*event*/) {
    canvas_->setBufferDevicePixelRatio(devicePixelRatioF());
    canvas_->resize(size());
    canvas_->setViewport(rect());
    show_change();
}

bool TimePlot::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* request = static_cast<QHelpEvent*>(event);
    const Trace* trace = legend_entry_at(request->pos());
    const QString text = trace == nullptr ? ""
                                          : trace->style.name + ": " + trace->style.explanation +
                                                (trace->choose ? ". Click to select it." : ".");
    QToolTip::showText(request->globalPos(), tooltip(text), this);
    return true;
}

}  // namespace memtide::ui
