#include "ui/timeline/lane_plot.hpp"

#include "model/quantities.hpp"

namespace memtide::ui {

/// Draws one pixel column at a time, so the cost follows the width and not the data. A filled QCPGraph of a few
/// thousand noisy points takes tens of milliseconds.
class CurvePlottable : public QCPAbstractPlottable {
public:
    using QCPAbstractPlottable::QCPAbstractPlottable;

    Series points;
    CurveStyle style;

    /// The points in view and their neighbours.
    std::span<const Point> visible() const {
        const QCPRange range = keyAxis()->range();
        const auto inside = analysis::points_in(points, {from_seconds(range.lower), from_seconds(range.upper)});
        const Point* const begin = points.data();
        const Point* const end = inside.data() + inside.size();
        return {inside.data() - (inside.data() != begin ? 1 : 0), end + (end != begin + points.size() ? 1 : 0)};
    }

    QString value_at(Time time) const {
        const auto point = analysis::point_at(points, time);
        return point && time <= points.back().time + std::chrono::seconds(2) ? plain(format_bytes({point->value}))
                                                                             : "–";
    }

    double selectTest(const QPointF& /*position*/, bool /*only_selectable*/, QVariant* /*details*/) const override {
        return -1;
    }
    // The lane sets both ranges itself.
    QCPRange getKeyRange(bool& found, QCP::SignDomain /*signs*/) const override {
        found = false;
        return {};
    }
    QCPRange getValueRange(bool& found, QCP::SignDomain signs, const QCPRange& /*keys*/) const override {
        return getKeyRange(found, signs);
    }

private:
    void drawLegendIcon(QCPPainter* /*painter*/, const QRectF& /*box*/) const override {}

    void draw(QCPPainter* painter) override {
        const QPolygonF line = outline();
        if (style.filled) {
            fill_under(*painter, line);
        }
        painter->setAntialiasing(true);
        // A wider pen would leave Qt's fast path.
        painter->setPen(QPen(style.colour, 1));
        painter->drawPolyline(line);
        if (style.filled || line.size() < clipRect().width()) {
            painter->drawPolyline(line.translated(0, 0.6));
        }
        if (line.size() == 1) {
            painter->drawEllipse(line.front(), 2, 2);
        }
    }

    /// At most three corners for each pixel column: its highest, lowest and last value.
    QPolygonF outline() const {
        QPolygonF line;
        const auto x_of = [&](const Point& point) { return keyAxis()->coordToPixel(to_seconds(point.time)); };
        const auto shown = visible();
        for (auto next = shown.begin(); next != shown.end();) {
            const double x = x_of(*next);
            Point column = *next;
            for (++next; next != shown.end() && std::floor(x_of(*next)) == std::floor(x); ++next) {
                column = {next->time, next->value, std::min(column.min, next->min), std::max(column.max, next->max)};
            }
            for (const std::int64_t value : {column.max, column.min, column.value}) {
                const QPointF corner(x, valueAxis()->coordToPixel(static_cast<double>(value)));
                if (line.isEmpty() || line.back() != corner) {
                    line << corner;
                }
            }
        }
        return line;
    }

    void fill_under(QCPPainter& painter, const QPolygonF& line) const {
        const QRect area = clipRect();
        std::vector<double> tops(static_cast<std::size_t>(area.width()), area.bottom() + 1);
        for (qsizetype index = 1; index < line.size(); ++index) {
            const QPointF from = line[index - 1];
            const QPointF to = line[index];
            const auto column_of = [&](double x) {
                return static_cast<int>(std::clamp<double>(x - area.left(), -1, area.width()));
            };
            for (int column = std::max(0, column_of(from.x())); column <= std::min(area.width() - 1, column_of(to.x()));
                 ++column) {
                const double along =
                    to.x() > from.x() ? (column + area.left() + 0.5 - from.x()) / (to.x() - from.x()) : 1;
                double& top = tops[static_cast<std::size_t>(column)];
                top = std::min(top, std::lerp(from.y(), to.y(), std::clamp(along, 0.0, 1.0)));
            }
        }
        painter.setAntialiasing(false);
        const QColor colour = with_alpha(style.colour, 70);
        for (int column = 0; column < area.width(); ++column) {
            const int top = qRound(std::max<double>(tops[static_cast<std::size_t>(column)], area.top()));
            painter.fillRect(area.left() + column, top, 1, area.bottom() + 1 - top, colour);
        }
    }
};

namespace {

class ByteTicker : public QCPAxisTicker {
    double getTickStep(const QCPRange& range) override {
        return std::exp2(std::ceil(std::log2(range.size() / (tickCount() + 1))));
    }
    int getSubTickCount(double /*step*/) override { return 0; }
    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
        static const QRegularExpression trailing_zeros(R"(\.0+(?= )|(?<=\.\d)0(?= ))");
        return plain(format_bytes({std::llround(tick)})).remove(trailing_zeros);
    }
};

/// Seconds for a short stretch early in the run, and otherwise a clock, with as many decimals as the zoom needs.
class TimeTicker : public QCPAxisTickerTime {
    double getTickStep(const QCPRange& range) override {
        const double step =
            range.size() < 10 ? cleanMantissa(range.size() / tickCount()) : QCPAxisTickerTime::getTickStep(range);
        as_clock_ = range.upper > 120;
        setTimeFormat(QString(range.upper >= 3600 ? "%h:%m:%s" : "%m:%s") + (step != std::floor(step) ? ".%z" : ""));
        return step;
    }
    QString getTickLabel(double tick, const QLocale& locale, QChar format, int precision) override {
        return as_clock_ ? QCPAxisTickerTime::getTickLabel(tick, locale, format, precision)
                         : QString::number(tick, 'g', 7) + " s";
    }

    bool as_clock_ = false;
};

QString title_of(const analysis::Lane& lane) {
    switch (lane.kind) {
        case analysis::LaneKind::Memory:
            return "Memory";
        case analysis::LaneKind::Shared:
            return "Shared memory";
        case analysis::LaneKind::Gpu:
            break;
    }
    return QString("GPU %1: ").arg(lane.gpu.id.value - 1) + plain(lane.gpu.name).left(32) +
           (lane.gpu.total ? ", " + plain(format_bytes(*lane.gpu.total)) : "");
}

int legend_height(const QWidget& plot) {
    return plot.fontMetrics().height() + 6;
}

}  // namespace

LanePlot::LanePlot(QCustomPlot& plot, QCPMarginGroup& margins) : area_(new QCPAxisRect(&plot)) {
    plot.plotLayout()->addElement(plot.plotLayout()->rowCount(), 0, area_);
    area_->setMarginGroup(QCP::msLeft | QCP::msRight, &margins);
    area_->setMinimumMargins({plot.fontMetrics().horizontalAdvance("0000 MiB") + 8, legend_height(plot), 16, 4});
    area_->setMinimumSize(50, 16);
    area_->axis(QCPAxis::atLeft)->setTicker(QSharedPointer<ByteTicker>::create());
    area_->axis(QCPAxis::atBottom)->setTicker(QSharedPointer<TimeTicker>::create());
    area_->axis(QCPAxis::atBottom)->ticker()->setTickCount(8);
    const QColor ink = muted_text(plot.palette());
    for (QCPAxis* axis : area_->axes()) {
        axis->setLayer("axes");
        axis->setBasePen(axis->orientation() == Qt::Horizontal ? QPen(ink) : QPen(Qt::NoPen));
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
        axis->setTickLabelColor(ink);
        axis->setTickLabelFont(plot.font());
        axis->grid()->setLayer("grid");
        axis->grid()->setPen(with_alpha(ink, 40));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
}

void LanePlot::show(const analysis::Lane& lane, bool whole_tree) {
    QCustomPlot& plot = *area_->parentPlot();
    for (CurvePlottable* curve : std::exchange(curves_, {})) {
        plot.removePlottable(curve);
    }
    title_ = title_of(lane);
    for (const analysis::Curve& curve : lane.curves) {
        CurvePlottable* drawn =
            curves_.emplace_back(new CurvePlottable(area_->axis(QCPAxis::atBottom), area_->axis(QCPAxis::atLeft)));
        drawn->points = curve.points;
        drawn->style = style_of(curve.kind, whole_tree, plot.palette());
    }
}

void LanePlot::set_view(const QCPRange& seconds, bool is_last) {
    area_->axis(QCPAxis::atBottom)->setRange(seconds);
    area_->axis(QCPAxis::atBottom)->setTickLabels(is_last);
    std::int64_t highest = 4 * mib;
    for (const CurvePlottable* curve : curves_) {
        highest = std::max(highest, analysis::highest_point(curve->visible()).value_or(Point{}).max);
    }
    area_->axis(QCPAxis::atLeft)->setRange(0, static_cast<double>(highest) * 1.05);
    area_->axis(QCPAxis::atLeft)->ticker()->setTickCount(std::clamp(area_->height() / 32, 1, 8));
}

double LanePlot::pixel_of(Time time) const {
    return area_->axis(QCPAxis::atBottom)->coordToPixel(to_seconds(time));
}

QStringList LanePlot::read_out(Time time) const {
    QStringList entries;
    for (const CurvePlottable* curve : curves_) {
        entries << curve->style.name + " " + curve->value_at(time);
    }
    return entries;
}

void LanePlot::draw_legend(QPainter& painter, std::optional<Time> time) const {
    const QWidget& plot = *area_->parentPlot();
    QRect room(area_->left(), area_->top() - legend_height(plot), area_->width(), legend_height(plot));
    const auto write = [&](const QString& text, bool bold, int width) {
        QFont font = plot.font();
        font.setBold(bold);
        painter.setFont(font);
        painter.setPen(plot.palette().text().color());
        painter.drawText(room, Qt::AlignVCenter, text);
        room.setLeft(room.left() + std::max(width, QFontMetrics(font).horizontalAdvance(text)) + 16);
    };
    write(title_, true, 0);
    if (curves_.empty()) {
        write("No samples: the process was over before it could be measured.", false, 0);
    }
    const QStringList values = time ? read_out(*time) : QStringList{};
    for (std::size_t index = 0; index < curves_.size(); ++index) {
        const CurveStyle& style = curves_[index]->style;
        const int thickness = style.filled ? 10 : 2;
        painter.fillRect(room.left(), room.center().y() + 1 - thickness / 2, 12, thickness, style.colour);
        room.setLeft(room.left() + 17);
        // Room for a value is kept, so that nothing moves under the pointer.
        write(values.value(static_cast<qsizetype>(index), style.name), false,
              plot.fontMetrics().horizontalAdvance(style.name + " 00.0 MiB"));
    }
}

QString LanePlot::explain_at(QPoint position) const {
    QStringList lines;
    if (area_->outerRect().contains(position) && position.y() < area_->top()) {
        for (const CurvePlottable* curve : curves_) {
            lines << curve->style.name + ": " + curve->style.explanation + ".";
        }
    }
    return lines.join('\n');
}

}  // namespace memtide::ui
