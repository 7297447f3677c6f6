#include "exchange/reading/time_columns.hpp"

#include "model/text.hpp"

namespace memtide::exchange {
namespace {

constexpr std::string_view time_units =
    "s sec secs second seconds ms msec millis milliseconds us microseconds ns nanoseconds min mins minute minutes h hr "
    "hour hours";

/// In seconds.
std::optional<double> time_unit(const Label& label) {
    constexpr auto units = std::to_array<std::pair<std::string_view, double>>({{"ms msec millis milliseconds", 1e-3},
                                                                               {"us microseconds", 1e-6},
                                                                               {"ns nanoseconds", 1e-9},
                                                                               {"min mins minute minutes", 60},
                                                                               {"h hr hour hours", 3600},
                                                                               {time_units, 1}});
    const auto* unit = std::ranges::find_if(units, [&](const auto& each) { return label.has_any(each.first); });
    return unit == units.end() ? std::nullopt : std::optional(unit->second);
}

/// Spreadsheets count days from 1899.
bool are_day_numbers(const Label& label, std::span<const double> numbers) {
    constexpr double year_2009 = 40'000;
    constexpr double year_2064 = 60'000;
    const auto [lowest, highest] = std::ranges::minmax(numbers);
    return !time_unit(label) && label.has_any("date datetime timestamp time") && lowest > year_2009 &&
           highest < year_2064 && (highest - lowest) * 50 < static_cast<double>(numbers.size());
}

std::vector<Stamp> stamps_of_numbers(Input& input, const Label& label, std::span<const NumberToken> written,
                                     std::optional<DecimalSign> hint) {
    const std::vector<double> numbers = read_numbers(input, written, hint);
    const bool days = are_day_numbers(label, numbers);
    if (days) {
        input.note(
            written.front().line,
            "the times were taken for a spreadsheet's day numbers. If they are seconds, name the column time_s.");
    }
    std::vector<Stamp> stamps;
    for (const NumberToken& each : written) {
        const double number = numbers[stamps.size()];
        const auto stamp =
            days ? Stamp{.form = Stamp::Dated,
                         .year = 1899,
                         .month = 12,
                         .day = 30,
                         .time = std::chrono::round<std::chrono::milliseconds>(from_seconds(number * 86400)),
                         .line = each.line}
                 : stamp_of_number(number, time_unit(Label(each.rest)).value_or(time_unit(label).value_or(1)),
                                   each.line);
        if (!stamp) {
            input.fail(each.line,
                       in_quotes(each.digits) + " is too large for a time: name its unit in the header, as in time_ms");
        }
        stamps.push_back(*stamp);
    }
    return stamps;
}

/// By its name, or by a time such as 24:10 that no clock shows.
bool holds_durations(const Label& label, const Table& table, std::size_t column) {
    const bool named = label.has_any("etime elapsed runtime");
    for (std::size_t row = 0; row < table.size(); ++row) {
        const std::string_view cell = table.cell(row, column);
        const auto stamp = named || cell.size() == 5 ? read_duration(cell, 0) : std::nullopt;
        if (stamp && (named || stamp->time > std::chrono::minutes(24))) {
            return true;
        }
    }
    return false;
}

}  // namespace

std::optional<TimeColumns> time_columns_of(const Header& header) {
    const std::string qualifiers =
        std::string(time_units) +
        " t ts time timestamp stamp datetime date etime elapsed uptime runtime run wall clock "
        "relative rel process unix epoch utc "
        "local iso since start of day sample created logged recorded at";
    const auto date = header.column_of("date");
    if (const auto time = header.column_of("time"); date && time) {
        return TimeColumns{*time, date};
    }
    for (const std::string_view words : {"timestamp datetime stamp ts at", "time t etime elapsed uptime runtime",
                                         "date seconds secs sec s ms minutes hours"}) {
        if (const auto column = header.column_of(qualifiers, words)) {
            return TimeColumns{*column};
        }
    }
    return std::nullopt;
}

Moments read_times(Input& input, const Text& text, const Header& header, const Table& table,
                   const std::optional<TimeColumns>& columns, std::vector<std::size_t>& rows) {
    if (!columns) {
        Moments moments;
        while (moments.times.size() < rows.size()) {
            moments.times.emplace_back(std::chrono::seconds(moments.times.size()));
        }
        return moments;
    }
    std::vector<Stamp> stamps;
    std::vector<NumberToken> numbers;
    const auto missing =
        std::erase_if(rows, [&](std::size_t row) { return is_missing(table.cell(row, columns->time)); });
    if (missing > 0) {
        input.note("rows without a time were left out: " + std::to_string(missing) + ".");
    }
    const auto read = !columns->date && holds_durations(header.labels[columns->time], table, columns->time)
                          ? read_duration
                          : read_stamp;
    std::erase_if(rows, [&](std::size_t row) {
        const std::string_view cell = table.cell(row, columns->time).substr(0, 100);
        const NumberToken number = split_number(cell, table.line(row));
        const auto stamp =
            read(columns->date ? std::string(table.cell(row, *columns->date).substr(0, 100)) + " " + std::string(cell)
                               : std::string(cell),
                 number.line);
        if (stamp && numbers.empty()) {
            stamps.push_back(*stamp);
        } else if (!stamp && stamps.empty() && !number.digits.empty() &&
                   (number.rest.empty() || Label(number.rest).has_only(time_units))) {
            numbers.push_back(number);
        } else {
            text.reject(number.line,
                        in_quotes(cell) + " is not a time like the others: write seconds, or 2026-03-25 21:31:44");
            return true;
        }
        return false;
    });
    return resolve(input, numbers.empty()
                              ? stamps
                              : stamps_of_numbers(input, header.labels[columns->time], numbers, table.decimal_sign()));
}

}  // namespace memtide::exchange
