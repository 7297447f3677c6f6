#pragma once

#include <span>

#include "exchange/reading/input.hpp"

namespace memtide::exchange {

/// Worst first.
enum class Clock {
    /// There is only an order. Readings are one second apart.
    None,
    /// From some start of its own.
    Relative,
    /// Since 1970, if the file was written in this machine's time zone.
    Local,
    Absolute,
};

/// A time as it was written.
struct Stamp {
    enum Form { Seconds, TimeOfDay, Yearless, Dated, SinceEpoch };

    Form form = Seconds;
    int year = 0;
    int month = 0;
    int day = 0;
    /// As in 03/04/2026, where the two may have to be swapped.
    bool order_unknown = false;
    /// As in 26/03/25, where the year may also be the first.
    bool short_year = false;
    /// Into the day, if there is one.
    Time time{};
    std::optional<Time> zone;
    std::size_t line = 0;
};

/// The first in a line of a log, or in a file's name.
std::optional<Stamp> find_stamp(std::string_view text, std::size_t line);
/// For a cell, which may also hold a date alone, or a time without seconds.
std::optional<Stamp> read_stamp(std::string_view cell, std::size_t line);
/// As ps, tqdm and timedelta write it: 09:50 is under ten minutes, and 2-01:09:50 over two days.
std::optional<Stamp> read_duration(std::string_view cell, std::size_t line);
/// `unit` is in seconds. A number that is large enough counts from 1970, in whichever unit makes that this century.
std::optional<Stamp> stamp_of_number(double number, double unit, std::size_t line);

struct Moments {
    Clock clock = Clock::None;
    std::vector<Time> times;
};

/// Settles what only all stamps together show: day or month first, the year, midnight, the end of summer time.
Moments resolve(Input& input, std::span<const Stamp> stamps);

}  // namespace memtide::exchange
