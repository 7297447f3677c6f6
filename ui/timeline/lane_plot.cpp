#include "ui/timeline/lane_plot.hpp"

#include "model/quantities.hpp"
#include "ui/timeline/curve_plottable.hpp"

namespace memtide::ui {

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
    limit_ = lane.limit;
    const auto add = [&](const Series& points, CurveStyle style) {
        auto* drawn =
            curves_.emplace_back(new CurvePlottable(area_->axis(QCPAxis::atBottom), area_->axis(QCPAxis::atLeft)));
        drawn->points = points;
        drawn->style = std::move(style);
        return drawn;
    };
    std::vector<std::int64_t> stacked(lane.bands.empty() ? 0 : lane.bands.front().points.size());
    for (const analysis::Band& band : lane.bands) {
        add(band.points, style_of(band.category))->base = stacked;
        std::ranges::transform(stacked, band.points, stacked.begin(), std::plus{}, {}, &Point::value);
    }
    for (const analysis::Curve& curve : lane.curves) {
        CurveStyle style = style_of(curve.kind, whole_tree, plot.palette());
        style.filled = style.filled && lane.bands.empty();
        add(curve.points, style);
    }
    QMargins margins = area_->minimumMargins();
    margins.setTop(legend_height(plot) * legend_rows());
    area_->setMinimumMargins(margins);
}

void LanePlot::set_view(const QCPRange& seconds, bool is_last) {
    area_->axis(QCPAxis::atBottom)->setRange(seconds);
    area_->axis(QCPAxis::atBottom)->setTickLabels(is_last);
    std::int64_t highest = 4 * mib;
    std::optional<std::int64_t> footprint;
    for (const CurvePlottable* curve : curves_) {
        // Summed RSS can be many times the footprint, and would flatten the bands.
        if (!curve->is_band() &&
            (!has_bands() || curve->highest_visible() <= footprint.value_or(curve->highest_visible()) / 2 * 3)) {
            highest = std::max(highest, curve->highest_visible());
            footprint = footprint.value_or(highest);
        }
    }
    highest = limit_ && limit_->size <= 3 * highest ? std::max(highest, limit_->size) : highest;
    area_->axis(QCPAxis::atLeft)->setRange(0, static_cast<double>(highest) * 1.05);
    area_->axis(QCPAxis::atLeft)->ticker()->setTickCount(std::clamp(area_->height() / 32, 1, 8));
}

bool LanePlot::has_bands() const {
    return !curves_.empty() && curves_.front()->is_band();
}

void LanePlot::draw_limit(QPainter& painter) const {
    const QCPAxis& axis = *area_->axis(QCPAxis::atLeft);
    if (!limit_ || static_cast<double>(limit_->size) > axis.range().upper) {
        return;
    }
    const int y = qRound(axis.coordToPixel(static_cast<double>(limit_->size)));
    painter.setPen(QPen(limit_colour(), 2, Qt::DashLine));
    painter.drawLine(area_->left(), y, area_->right(), y);
    painter.setFont(area_->parentPlot()->font());
    painter.drawText(area_->rect().adjusted(4, y - area_->top() + 2, -4, 0), Qt::AlignTop | Qt::AlignRight,
                     plain(describe(*limit_)));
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
    const auto row = [&](int from_bottom) {
        return QRect(area_->left(), area_->top() - legend_height(plot) * from_bottom, area_->width(),
                     legend_height(plot));
    };
    QRect room = row(legend_rows());
    const auto write = [&](const QString& text, bool bold, int width) {
        QFont font = plot.font();
        font.setBold(bold);
        painter.setFont(font);
        painter.setPen(plot.palette().text().color());
        painter.drawText(room, Qt::AlignVCenter, text);
        room.setLeft(room.left() + std::max(width, QFontMetrics(font).horizontalAdvance(text)) + 12);
    };
    // Room for a value is kept, so that nothing moves under the pointer.
    const auto width_of = [&](const CurvePlottable* curve) {
        return plot.fontMetrics().horizontalAdvance(curve->style.name + " 00.0 MiB");
    };
    const auto add_entry = [&](const CurvePlottable* curve) {
        const int thickness = curve->style.filled ? 10 : 2;
        painter.fillRect(room.left(), room.center().y() + 1 - thickness / 2, 12, thickness, curve->style.colour);
        room.setLeft(room.left() + 17);
        write(curve->style.name + (time ? " " + curve->value_at(*time) : ""), false, width_of(curve));
    };
    write(title_, true, 0);
    if (curves_.empty()) {
        write("No samples: the process was over before it could be measured.", false, 0);
    }
    std::vector<const CurvePlottable*> bands;
    for (const CurvePlottable* curve : curves_) {
        curve->is_band() ? bands.push_back(curve) : add_entry(curve);
    }
    // The thickest, for as long as there is room. The ledger's table has them all.
    std::ranges::stable_sort(bands, std::greater{}, &CurvePlottable::highest_visible);
    bool second_row = false;
    for (const CurvePlottable* band : bands) {
        if (width_of(band) + 17 > room.width() && !std::exchange(second_row, true)) {
            room = row(1);
        }
        if (width_of(band) + 17 <= room.width() && band->highest_visible() > bands.front()->highest_visible() / 100) {
            add_entry(band);
        }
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
