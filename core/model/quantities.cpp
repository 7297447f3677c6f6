#include "model/quantities.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide {
namespace {

std::optional<double> take_number(std::string_view& text) {
    double number = 0;
    const auto [end, failure] =
        std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
    if (failure != std::errc{} || !std::isfinite(number) || text.front() == '-') {
        return std::nullopt;
    }
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return number;
}

std::optional<double> clock_seconds(std::string_view text) {
    double seconds = 0;
    for (int field = 0; field < 3; ++field) {
        const auto number = take_number(text);
        if (!number || (field > 0 && *number >= 60)) {
            break;
        }
        seconds = seconds * 60 + *number;
        if (text.empty()) {
            return seconds;
        }
        if (text.front() != ':') {
            break;
        }
        text.remove_prefix(1);
    }
    return std::nullopt;
}

std::optional<double> unit_seconds(std::string_view text) {
    using Unit = std::pair<std::string_view, double>;
    constexpr auto units =
        std::to_array<Unit>({{"ms", 0.001}, {"min", 60}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}});
    double seconds = 0;
    while (!text.empty()) {
        const auto number = take_number(text);
        text = trim(text);
        const auto* unit = std::ranges::find_if(units, [&](const Unit& each) { return text.starts_with(each.first); });
        if (!number || unit == units.end()) {
            return std::nullopt;
        }
        seconds += *number * unit->second;
        text = trim(text.substr(unit->first.size()));
    }
    return seconds;
}

}  // namespace

std::string format_bytes(Bytes bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    auto value = static_cast<double>(bytes.count);
    std::size_t unit = 0;
    while (std::abs(value) >= 1023.5) {
        value /= 1024;
        ++unit;
    }
    const int decimals = unit == 0 || std::abs(value) >= 99.95 ? 0 : std::abs(value) >= 9.995 ? 1 : 2;
    return fmt::format("{:.{}f} {}", value, decimals, units.at(unit));
}

std::string format_growth(Bytes bytes) {
    return (bytes.count > 0 ? "+" : "") + format_bytes(bytes);
}

std::string format_count(std::int64_t count) {
    std::string digits = std::to_string(count);
    for (auto at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3) {
        digits.insert(static_cast<std::size_t>(at), ",");
    }
    return digits;
}

std::string format_time(Time time) {
    const double seconds = to_seconds(time);
    if (seconds < 100) {
        return fmt::format("{:.{}f} s", seconds, seconds < 9.995 ? 2 : 1);
    }
    const auto whole = std::llround(seconds);
    return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                        : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

Time parse_time(std::string_view text) {
    constexpr double ten_years = 10 * 365 * 86400.0;
    const std::string_view trimmed = trim(text);
    auto seconds = clock_seconds(trimmed);
    if (!seconds && !trimmed.empty()) {
        seconds = unit_seconds(trimmed);
    }
    if (!seconds || *seconds > ten_years) {
        throw Error(fmt::format("'{}' is not a time: write 90, 1.5s, 250ms, 2min, 1h30m or 1:30:00", elide(text, 40)));
    }
    return from_seconds(*seconds);
}

Bytes parse_size(std::string_view text) {
    std::string_view rest = trim(text);
    const auto number = take_number(rest);
    const std::string unit = lower_case(trim(rest));
    const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit.front()) + 1;
    const std::string_view ending = std::string_view(unit).substr(power > 0 ? 1 : 0);
    const bool binary = ending.empty() || (power > 0 && (ending == "i" || ending == "ib"));
    const double bytes = number.value_or(0) * std::pow(binary ? 1024 : 1000, power);
    if (!number || !(binary || ending == "b") || bytes > 0x1p60) {
        throw Error(fmt::format("'{}' is not a size: write 512MiB, 1.5GiB or 2GB", elide(text, 40)));
    }
    return {std::llround(bytes)};
}

}  // namespace memtide
