#include "ui/plot/scene.hpp"

#include <QDateTime>
#include <cmath>

#include "model/quantities.hpp"
#include "ui/text.hpp"

namespace memtide::ui {

QString format_value(std::int64_t value, Unit unit) {
    return unit == Unit::Bytes ? plain(format_bytes({value}))
                               : plain(format_count(value)) + (unit == Unit::Percent ? "%" : "");
}

QString TimeAxis::describe(Time time) const {
    const QString elapsed = (time < Time{} ? "-" : "") + plain(format_time(std::chrono::abs(time)));
    if (kind == Clock) {
        return QDateTime::fromMSecsSinceEpoch(started_unix_us / 1000 + time.count() / 1000)
            .toString("yyyy-MM-dd HH:mm:ss.zzz");
    }
    const auto step_at = [](Time axis) {
        return "step " + plain(format_count(std::llround(std::floor(to_seconds(axis)))));
    };
    if (steps) {
        return steps->covers(time) ? elapsed + ", " + step_at(steps->to_axis(time)) : elapsed;
    }
    return kind == Steps ? step_at(time) : elapsed;
}

}  // namespace memtide::ui
