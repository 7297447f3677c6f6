#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "exchange/reading/stamps.hpp"

namespace memtide::exchange {
namespace {

using namespace std::chrono_literals;
namespace chrono = std::chrono;

std::optional<Time> midnight_of(int year, int month, int day) {
    const chrono::year_month_day date{chrono::year(year), chrono::month(static_cast<unsigned>(month)),
                                      chrono::day(static_cast<unsigned>(day))};
    return date.ok() ? std::optional<Time>(chrono::sys_days(date).time_since_epoch()) : std::nullopt;
}

chrono::year_month_day date_of(Time time) {
    return chrono::sys_days(chrono::floor<chrono::days>(time));
}

/// How far this machine's clocks were ahead of UTC when they showed that time.
Time local_offset(Time shown) {
    const chrono::year_month_day date = date_of(shown);
    const auto hours = chrono::floor<chrono::hours>(shown);
    std::tm parts{.tm_hour = static_cast<int>((hours % 24h).count()),
                  .tm_mday = static_cast<int>(static_cast<unsigned>(date.day())),
                  .tm_mon = static_cast<int>(static_cast<unsigned>(date.month())) - 1,
                  .tm_year = static_cast<int>(date.year()) - 1900,
                  .tm_isdst = -1};
    const std::time_t seconds = std::mktime(&parts);
    return seconds == -1 ? Time{} : hours - chrono::seconds(seconds);
}

/// The ways to read 01/02/03. The stamp has it as the first.
enum class Order { DayMonthYear, MonthDayYear, YearMonthDay };

std::optional<Time> midnight_of(const Stamp& stamp, Order order) {
    if (!stamp.order_unknown || order == Order::DayMonthYear) {
        return midnight_of(stamp.year, stamp.month, stamp.day);
    }
    if (order == Order::MonthDayYear) {
        return midnight_of(stamp.year, stamp.day, stamp.month);
    }
    return stamp.short_year ? midnight_of(2000 + stamp.day, stamp.month, stamp.year % 100) : std::nullopt;
}

/// Nothing if some date would not exist.
std::optional<Time> span_in(std::span<const Stamp> stamps, Order order) {
    Time first = Time::max();
    Time last = Time::min();
    for (const Stamp& stamp : stamps) {
        const auto day = stamp.order_unknown ? midnight_of(stamp, order) : std::nullopt;
        if (stamp.order_unknown && !day) {
            return std::nullopt;
        }
        first = std::min(first, day.value_or(first));
        last = std::max(last, day.value_or(last));
    }
    return last - first;
}

Order order_of(Input& input, std::span<const Stamp> stamps) {
    const auto doubt = std::ranges::find(stamps, true, &Stamp::order_unknown);
    if (doubt == stamps.end() || input.options.date_order) {
        return input.options.date_order == DateOrder::MonthFirst ? Order::MonthDayYear : Order::DayMonthYear;
    }
    std::vector<std::pair<Time, Order>> possible;
    for (const Order order : {Order::MonthDayYear, Order::DayMonthYear, Order::YearMonthDay}) {
        if (const auto span = span_in(stamps, order)) {
            possible.emplace_back(*span, order);
        }
    }
    std::ranges::stable_sort(possible, {}, &std::pair<Time, Order>::first);
    if (possible.empty()) {
        return Order::DayMonthYear;
    }
    if (possible.back().first > possible.front().first) {
        constexpr std::array names{"day", "month", "year"};
        input.note(doubt->line, fmt::format("the dates can be read in more than one way. They were read {} first, "
                                            "which makes the run shortest; --date-order overrules that.",
                                            names.at(static_cast<std::size_t>(possible.front().second))));
    }
    return possible.front().second;
}

/// Of the ways to complete it, the one nearest to the time before.
std::optional<Time> time_of(const Stamp& stamp, Order order, Time near) {
    switch (stamp.form) {
        case Stamp::TimeOfDay:
            return stamp.time + (stamp.time < 24h ? chrono::round<chrono::days>(near - stamp.time) : chrono::days{});
        case Stamp::Yearless: {
            std::optional<Time> nearest;
            for (const int shift : {0, -1, 1, -2, 2}) {
                Stamp completed = stamp;
                completed.year = static_cast<int>(date_of(near).year()) + shift;
                const auto day = midnight_of(completed, order);
                nearest = day && (!nearest || chrono::abs(*day - near) < chrono::abs(*nearest - near)) ? day : nearest;
            }
            return nearest ? std::optional(*nearest + stamp.time) : std::nullopt;
        }
        case Stamp::Dated: {
            const auto day = midnight_of(stamp, order);
            return day ? std::optional(*day + stamp.time) : std::nullopt;
        }
        default:
            return stamp.time;
    }
}

/// In the zones of Europe, North America and Australia. The file need not be from this machine's.
bool may_end_summer_time(Time shown) {
    const chrono::month month = date_of(shown).month();
    return shown % 24h <= 4h && chrono::weekday(date_of(shown)) == chrono::Sunday &&
           (month == chrono::April || month == chrono::October || month == chrono::November);
}

/// When summer time ends, a clock without a zone shows one hour twice.
void undo_setting_back(Input& input, std::span<const Stamp> stamps, std::vector<Time>& times) {
    const int direction = times.back() >= times.front() ? 1 : -1;
    const auto is_setback = [&](Time one, Time next) {
        return (one - next) * direction > 45min && (one - next) * direction <= 1h;
    };
    const auto at = std::ranges::adjacent_find(times, is_setback);
    if (at == times.end() || !may_end_summer_time(*at) ||
        std::adjacent_find(at + 1, times.end(), is_setback) != times.end()) {
        return;
    }
    input.note(stamps[static_cast<std::size_t>(at + 1 - times.begin())].line,
               "the clock goes back by an hour, which was taken for the end of summer time.");
    std::for_each(direction > 0 ? at + 1 : times.begin(), direction > 0 ? times.end() : at + 1,
                  [](Time& time) { time += 1h; });
}

/// When it begins, the clock skips an hour. The first of the times stays as it is.
void undo_setting_forward(std::vector<Time>& times) {
    std::vector<Time> sorted = times;
    std::ranges::sort(sorted);
    std::vector<Time> skips;
    for (std::size_t index = 1; index < sorted.size(); ++index) {
        if (sorted[index] - sorted[index - 1] >= 1h &&
            local_offset(sorted[index]) - local_offset(sorted[index - 1]) == 1h) {
            skips.push_back(sorted[index]);
        }
    }
    const auto skipped_by = [&](Time time) { return (std::ranges::upper_bound(skips, time) - skips.begin()) * 1h; };
    const Time at_first = skipped_by(times.front());
    std::ranges::for_each(times, [&](Time& time) { time -= skipped_by(time) - at_first; });
}

}  // namespace

Moments resolve(Input& input, std::span<const Stamp> stamps) {
    if (stamps.empty()) {
        return {};
    }
    const Stamp& first = stamps.front();
    const bool dated = first.form >= Stamp::Yearless;
    const Order order = order_of(input, stamps);
    Moments moments;
    // A file was written before it was last changed.
    Time near = dated ? input.changed - chrono::months(5) : first.time;
    std::optional<Time> offset;
    for (const Stamp& stamp : stamps) {
        const auto time = time_of(stamp, order, near);
        if (!time) {
            input.fail(stamp.line, "there is no such date: check it, or give --date-order");
        }
        if ((stamp.form >= Stamp::Yearless) != dated) {
            input.fail(stamp.line,
                       fmt::format("this time has {} date, unlike the one on line {}: write them all in one way",
                                   dated ? "no" : "a", first.line + 1));
        }
        near = *time;
        if (dated && stamp.form != Stamp::SinceEpoch && !stamp.zone) {
            // One offset for all, since the hour that comes twice has two.
            offset = offset ? offset : local_offset(*time);
            moments.times.push_back(*time - *offset);
        } else {
            moments.times.push_back(*time - stamp.zone.value_or(Time{}));
        }
    }
    if (offset) {
        std::ranges::for_each(moments.times, [&](Time& time) { time += *offset; });
        undo_setting_forward(moments.times);
        undo_setting_back(input, stamps, moments.times);
        std::ranges::for_each(moments.times, [&](Time& time) { time -= *offset; });
    }
    moments.clock = offset ? Clock::Local : dated ? Clock::Absolute : Clock::Relative;
    return moments;
}

}  // namespace memtide::exchange
