#include "exchange/reading/stamps.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "exchange/reading/labels.hpp"
#include "exchange/reading/numbers.hpp"
#include "model/regex.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

using namespace std::chrono_literals;

constexpr const char* month_names = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?";

int whole(std::string_view digits) {
    return static_cast<int>(plain_number(digits).value_or(0));
}

int month_number(std::string_view name) {
    return static_cast<int>(std::string_view(month_names).find(lower_case(name)) / 4) + 1;
}

int full_year(std::string_view digits) {
    return whole(digits) + (digits.size() == 2 ? 2000 : 0);
}

/// Reads the date that the text ends with, if there is one.
void add_date(std::string_view text, Stamp& stamp) {
    const auto ending = [](const std::string& date) {
        return Regex("(?i)(?<![0-9])" + date + "(?:T|[ ,;:_\"\\t-]*| at )$");
    };
    static const Regex year_first = ending(R"((\d{4})[-/.](\d\d?)[-/.](\d\d?))");
    static const Regex compact = ending(R"((20\d\d)([01]\d)([0-3]\d))");
    static const Regex year_last = ending(R"((\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d))");
    static const Regex day_first =
        ending(std::string(R"((\d\d?)\.?[ /-])") + month_names + R"((?:[ /,-]+(\d{4})|-(\d\d))?)");
    static const Regex month_first = ending(month_names + std::string(R"( +(\d\d?)(?:st|nd|rd|th)?(?:,? +(\d{4}))?)"));
    static const Regex either_first = ending(R"((?|([0-3]\d)/([01]\d)|([01]\d)/([0-3]\d)))");
    // As glog, absl and vLLM write it.
    static const Regex yearless = ending(R"((?:\b[IWEF](?=\d{4})|(?=\d\d-))([01]\d)-?([0-3]\d))");
    text = text.substr(text.size() - std::min<std::size_t>(text.size(), 32));
    const auto set = [&](int year, int month, int day) {
        stamp.form = year > 0 ? Stamp::Dated : Stamp::Yearless;
        std::tie(stamp.year, stamp.month, stamp.day) = std::tuple(year, month, day);
    };
    std::optional<Regex::Groups> found;
    const auto group = [&](std::size_t index) { return (*found)[index]; };
    const auto matches = [&](const Regex& form) {
        found = form.search(text);
        return found.has_value();
    };
    if (matches(year_first) || matches(compact)) {
        set(whole(group(1)), whole(group(2)), whole(group(3)));
    } else if (matches(year_last)) {
        set(full_year(group(4)), whole(group(3)), whole(group(1)));
        stamp.order_unknown = group(2) != ".";
        stamp.short_year = group(4).size() == 2;
    } else if (matches(month_first)) {
        set(whole(group(3)), month_number(group(1)), whole(group(2)));
    } else if (matches(day_first)) {
        set(full_year(group(group(3).empty() ? 4 : 3)), month_number(group(2)), whole(group(1)));
    } else if (matches(either_first)) {
        set(0, whole(group(2)), whole(group(1)));
        stamp.order_unknown = true;
    } else if (matches(yearless)) {
        set(0, whole(group(1)), whole(group(2)));
    }
}

/// Whether the words before a time make it something else than the clock.
bool is_duration(std::string_view before) {
    return Label(before.substr(before.size() - std::min<std::size_t>(before.size(), 16)))
        .has_any("eta remaining left took duration total avg");
}

std::optional<Stamp> find_clock_time(std::string_view text, std::size_t line, bool needs_seconds) {
    // The ends keep out a progress bar's [1:00:01<2:00:00], and a comma that begins the next cell.
    static const Regex clock(
        R"((?i)(?<![0-9<.])(?:(?<!:)|(?<=\d{4}:))(\d{1,3}):([0-5]\d)(?::([0-6]\d)(?:\.(\d{1,9})|,(\d{3}|\d{6}|\d{9})(?![0-9.]))?)?(?![0-9<]|:\d))"
        R"((?: ?([ap])\.?m\b\.?)?(z\b| ?(?:utc|gmt)\b)?(?: ?([+-])([01]\d):?([0-5]\d)\b)?)"
        R"((?:(?: [a-z]{3,5})? (20\d\d)\b(?! ?[kmg]i?b))?)");
    const auto found = clock.search(text);
    if (!found) {
        return std::nullopt;
    }
    const Regex::Groups& groups = *found;
    Stamp stamp{.form = Stamp::TimeOfDay, .line = line};
    const std::string_view before = text_before(text, groups[0]);
    add_date(before, stamp);
    if (stamp.form == Stamp::TimeOfDay && needs_seconds && is_duration(before)) {
        return std::nullopt;
    }
    if (needs_seconds && groups[3].empty() && stamp.form == Stamp::TimeOfDay) {
        return std::nullopt;
    }
    const int hour =
        groups[6].empty() ? whole(groups[1]) : whole(groups[1]) % 12 + (lower_case(groups[6]) == "p" ? 12 : 0);
    stamp.time = hour * 1h + whole(groups[2]) * 1min + whole(groups[3]) * 1s +
                 from_seconds(plain_number("0." + std::string(groups[4]) + std::string(groups[5])).value_or(0));
    if (!groups[7].empty() || !groups[8].empty()) {
        stamp.zone = (groups[8] == "-" ? -1 : 1) * (whole(groups[9]) * 1h + whole(groups[10]) * 1min);
    }
    // ctime and date put the year last.
    static const Regex weekday(R"((?i)\b(?:mon|tue|wed|thu|fri|sat|sun) +\w+ +\w+ +$)");
    if (stamp.form == Stamp::Yearless && !groups[11].empty() && weekday.search(before)) {
        stamp.form = Stamp::Dated;
        stamp.year = whole(groups[11]);
    }
    return stamp;
}

/// File names cannot hold colons everywhere.
std::optional<Stamp> find_without_colons(std::string_view text, std::size_t line) {
    static const Regex form(
        R"((?<!\d)(20\d\d)[-_]?([01]\d)[-_]?([0-3]\d)[T_ -]?([0-2]\d)[-_.]?([0-5]\d)[-_.]?([0-5]\d)(?:[._-](\d{3}|\d{6}))?(?!\d))");
    const auto found = form.search(text);
    if (!found) {
        return std::nullopt;
    }
    const auto number = [&](std::size_t group) { return whole((*found)[group]); };
    const Time fraction = from_seconds(plain_number("0." + std::string((*found)[7])).value_or(0));
    return Stamp{.form = Stamp::Dated,
                 .year = number(1),
                 .month = number(2),
                 .day = number(3),
                 .time = number(4) * 1h + number(5) * 1min + number(6) * 1s + fraction,
                 .line = line};
}

std::optional<Stamp> find_seconds(std::string_view text, std::size_t line) {
    static const Regex form(
        R"((?i)^\W{0,3}(1\d{9}(?:\d{3})?(?:\.\d+)?)(?!\d)|^\[ *(\d+\.\d+) ?s?\]|)"
        R"re((?<![a-z_])(?:(?:timestamp|ts|time)"? ?[:=] ?"?(1\d{9}(?:\d{3})?(?:\.\d+)?)(?!\d)|(?<![a-z] )(?:t|elapsed|elapsed_s|uptime)"? ?[:=] ?(\d+(?:\.\d+)?)(?! ?m|[\d.:])))re");
    const auto found = form.search(text);
    const auto digits =
        found ? *std::ranges::max_element(std::span(*found).subspan(1), {}, &std::string_view::size) : "";
    const auto number = plain_number(digits);
    return number ? stamp_of_number(*number, 1, line) : std::nullopt;
}

}  // namespace

std::optional<Stamp> find_stamp(std::string_view text, std::size_t line) {
    auto stamp = find_clock_time(text, line, true);
    stamp = stamp ? stamp : find_without_colons(text, line);
    return stamp ? stamp : find_seconds(text, line);
}

std::optional<Stamp> read_stamp(std::string_view cell, std::size_t line) {
    // What a spreadsheet makes of a time with a fraction of a second: 16:30.4
    static const Regex minutes(R"(^(\d\d?):([0-5]\d)[.,](\d+)$)");
    if (const auto found = minutes.search(cell)) {
        const double seconds =
            whole((*found)[1]) * 60 + whole((*found)[2]) + plain_number("0." + std::string((*found)[3])).value_or(0);
        return stamp_of_number(seconds, 1, line);
    }
    auto stamp = find_clock_time(cell, line, false);
    stamp = stamp ? stamp : find_without_colons(cell, line);
    if (Stamp day{.line = line}; !stamp) {
        add_date(cell, day);
        stamp = day.form == Stamp::Dated ? std::optional(day) : std::nullopt;
    }
    return stamp;
}

std::optional<Stamp> read_duration(std::string_view cell, std::size_t line) {
    static const Regex form(R"(^(?:(?:(\d{1,4})(?:-| days?,? ))?(\d{1,5}):)?(\d{1,5}):([0-5]\d)(?:[.,](\d+))?$)");
    const auto found = form.search(cell);
    if (!found) {
        return std::nullopt;
    }
    const auto number = [&](std::size_t group) { return whole((*found)[group]); };
    return Stamp{.time = number(1) * 24h + number(2) * 1h + number(3) * 1min + number(4) * 1s +
                         from_seconds(plain_number("0." + std::string((*found)[5])).value_or(0)),
                 .line = line};
}

std::optional<Stamp> stamp_of_number(double number, double unit, std::size_t line) {
    for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
        if (number / per_second >= 1e9 && number / per_second < 4e9 &&
            (unit == 1 || std::abs(unit * per_second - 1) < 1e-6)) {
            return Stamp{.form = Stamp::SinceEpoch, .time = from_seconds(number / per_second), .line = line};
        }
    }
    return std::abs(number * unit) < 1e9 ? std::optional(Stamp{.time = from_seconds(number * unit), .line = line})
                                         : std::nullopt;
}

}  // namespace memtide::exchange
