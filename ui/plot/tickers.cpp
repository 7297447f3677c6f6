#include "ui/plot/tickers.hpp"

namespace memtide::ui {
namespace {

/// 1, 2 or 5 times a power of ten, and no less than `least`.
double round_step(double least) {
    const double power = std::pow(10, std::floor(std::log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

class ValueTicker : public QCPAxisTicker {
public:
    ValueTicker(Unit unit, int height) : unit_(unit), low_(height < 64) { setTickCount(std::clamp(height / 36, 1, 8)); }

private:
    double getTickStep(const QCPRange& range) override {
        const double least = range.size() / (tickCount() + 1);
        const double step =
            unit_ == Unit::Bytes ? std::exp2(std::ceil(std::log2(least))) : std::max(1.0, round_step(least));
        return step > range.upper ? step / 2 : step;
    }
    int getSubTickCount(double /*step*/) override { return 0; }
    QString getTickLabel(double tick, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/) override {
        static const QRegularExpression trailing_zeros(R"(\.0+(?= )|(?<=\.\d)0(?= ))");
        return low_ && tick == 0 ? "" : format_value(std::llround(tick), unit_).remove(trailing_zeros);
    }

    Unit unit_;
    bool low_;
};

class TimeTicker : public QCPAxisTicker {
public:
    TimeTicker(const TimeAxis& axis, int width) : axis_(axis) { setTickCount(std::clamp(width / 95, 2, 14)); }

    void generate(const QCPRange& range, const QLocale& /*locale*/, QChar /*format*/, int /*precision*/,
                  QVector<double>& ticks, QVector<double>* sub_ticks, QVector<QString>* labels) override {
        const auto found = axis_.kind == TimeAxis::Steps ? steps_in(range) : times_in(range);
        ticks = found.keys();
        if (sub_ticks != nullptr) {
            sub_ticks->clear();
        }
        if (labels != nullptr) {
            *labels = found.values();
        }
    }

private:
    /// Time stays even, so that what came before the first step is seen too.
    QMap<double, QString> steps_in(const QCPRange& range) const {
        const auto step_at = [&](double time) {
            return axis_.steps ? to_seconds(axis_.steps->to_axis(from_seconds(time))) : time;
        };
        const auto time_of = [&](double step) {
            return axis_.steps ? to_seconds(axis_.steps->to_time(from_seconds(step))) : step;
        };
        const double first = step_at(range.lower);
        const double last = step_at(range.upper);
        const double stride = round_step(std::max(1.0, (last - first) / tickCount()));
        QMap<double, QString> ticks;
        for (auto index = std::llround(std::ceil(first / stride)); static_cast<double>(index) * stride <= last;
             ++index) {
            const double step = static_cast<double>(index) * stride;
            const double time = time_of(step);
            if (range.contains(time) &&
                (ticks.isEmpty() || time - ticks.lastKey() > range.size() / tickCount() * 0.7)) {
                ticks[time] = (ticks.isEmpty() ? "step " : "") + format_value(std::llround(step), Unit::Count);
            }
        }
        return ticks;
    }

    QMap<double, QString> times_in(const QCPRange& range) const {
        constexpr std::array round_times{15.0,   30.0,   60.0,   120.0,   300.0,   600.0,  900.0,
                                         1800.0, 3600.0, 7200.0, 10800.0, 21600.0, 43200.0};
        constexpr double day = 86400;
        const double least = range.size() / tickCount();
        const auto round = std::ranges::lower_bound(round_times, least);
        const double stride = least <= 10                  ? round_step(least)
                              : round != round_times.end() ? *round
                                                           : day * round_step(std::max(1.0, least / day));
        const QDateTime start = QDateTime::fromMSecsSinceEpoch(axis_.started_unix_us / 1000);
        const double origin = axis_.kind == TimeAxis::Clock ? start.time().msecsSinceStartOfDay() / 1000.0 : 0;
        QMap<double, QString> ticks;
        for (auto index = std::llround(std::ceil((range.lower + origin) / stride));
             static_cast<double>(index) * stride <= range.upper + origin; ++index) {
            const double time = static_cast<double>(index) * stride - origin;
            const char* clock = stride < 1       ? "HH:mm:ss.zzz"
                                : stride < 60    ? "HH:mm:ss"
                                : stride < 10800 ? "HH:mm"
                                                 : "d MMM HH:mm";
            ticks[time] = axis_.kind == TimeAxis::Clock
                              ? start.addMSecs(std::llround(time * 1000)).toString(clock)
                              : elapsed_label(time, stride, std::max(-range.lower, range.upper));
        }
        return ticks;
    }

    /// Seconds for a short stretch early in the run, and otherwise a clock, with as many decimals as the zoom needs.
    static QString elapsed_label(double time, double stride, double furthest) {
        if (furthest <= 120) {
            return QString::number(time, 'g', 7) + " s";
        }
        const auto milliseconds = std::llround(std::abs(time) * 1000);
        const QString rest = QTime::fromMSecsSinceStartOfDay(static_cast<int>(milliseconds % 3'600'000))
                                 .toString(QString(furthest >= 3600 ? "mm:ss" : "m:ss") + (stride < 1 ? ".zzz" : ""));
        return (time < 0 ? "-" : "") + (furthest >= 3600 ? QString::number(milliseconds / 3'600'000) + ':' : "") + rest;
    }

    const TimeAxis& axis_;
};

}  // namespace

QSharedPointer<QCPAxisTicker> make_value_ticker(Unit unit, int height) {
    return QSharedPointer<ValueTicker>::create(unit, height);
}

QSharedPointer<QCPAxisTicker> make_time_ticker(const TimeAxis& axis, int width) {
    return QSharedPointer<TimeTicker>::create(axis, width);
}

}  // namespace memtide::ui
