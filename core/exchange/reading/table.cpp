#include "exchange/reading/table.hpp"

#include <fmt/core.h>

#include "exchange/limits.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

constexpr std::size_t most_title_lines = 30;

bool is_filler(std::string_view line) {
    return line.find_first_not_of(" \t,;|\"-=:") == std::string_view::npos || trim(line).starts_with('#');
}

/// A line of a log or of JSON has values beside its names.
bool may_be_name(std::string_view cell) {
    const std::size_t sign = cell.find_first_of(":=");
    return split_number(cell).digits.empty() &&
           (sign == std::string_view::npos || split_number(cell.substr(sign + 1)).digits.empty());
}

/// "Real (MB)" is one name.
Cells names_between_blanks(std::string_view line) {
    std::vector<std::string_view> names;
    for (const std::string_view word : split_at_blanks(line)) {
        if (!names.empty() && (word.starts_with('(') || word.starts_with('[') ||
                               (lower_case(word) == "time" && lower_case(names.back()) == "elapsed"))) {
            names.back() = {names.back().begin(), word.end()};
        } else {
            names.push_back(word);
        }
    }
    return {names.begin(), names.end()};
}

/// From a row of their own beneath the names.
void add_units(const Text& text, Header& header) {
    const auto cells = header.first_row < text.lines().size()
                           ? split_cells(text.lines()[header.first_row], header.delimiter)
                           : Cells{};
    const auto is_short_word = [](std::string_view cell) {
        return cell.size() <= 9 && std::ranges::none_of(cell, is_digit);
    };
    if (cells.size() == header.names.size() && std::ranges::all_of(cells, is_short_word) &&
        std::ranges::any_of(cells, [](std::string_view cell) { return unit_size(cell).has_value(); }) &&
        std::ranges::none_of(cells, [](std::string_view cell) { return Label(cell).has_any("time timestamp date"); })) {
        for (std::size_t column = 0; column < cells.size(); ++column) {
            header.labels[column] = Label(header.names[column] + " " + std::string(cells[column]));
        }
        ++header.first_row;
    }
}

}  // namespace

Header::Header(char sign, std::size_t row, Cells cells) : delimiter(sign), first_row(row), names(std::move(cells)) {
    for (const std::string_view name : names) {
        labels.emplace_back(name.substr(0, name.find(" / ")));
    }
}

std::optional<std::size_t> Header::column_of(std::string_view words, std::string_view needed) const {
    const auto found = std::ranges::find_if(
        labels, [&](const Label& label) { return label.has_only(words) && (needed.empty() || label.has_any(needed)); });
    return found == labels.end() ? std::nullopt : std::optional<std::size_t>(found - labels.begin());
}

NumberToken size_in(std::string_view cell, std::size_t line) {
    const NumberToken size = split_number(cell.substr(0, cell.find(" / ")), line);
    return size.rest.empty() || unit_size(size.rest) ? size : NumberToken{.line = line};
}

std::vector<Header> possible_headers(const Input& input, const Text& text) {
    std::vector<Header> headers;
    for (std::size_t line = 0, seen = 0; line < text.lines().size() && seen < most_title_lines; ++line) {
        std::string_view content = text.lines()[line].substr(0, longest_text);
        seen += trim(content).empty() ? 0 : 1;
        content.remove_prefix(content.starts_with('#') && !input.options.header ? 1 : 0);
        for (const char delimiter : std::string_view(is_filler(content) ? "" : "\t;,| \n")) {
            Record record{delimiter == ' ' && !input.options.header ? names_between_blanks(content)
                                                                    : split_cells(content, delimiter)};
            // A quoted name may run on into the next line.
            if (std::ranges::count(content, '"') % 2 == 1 && delimiter != ' ' && delimiter != '\n') {
                record = first_record(std::span(text.lines()).subspan(line), delimiter).value_or(record);
            }
            const Cells& cells = record.cells;
            if (cells.size() < 2 && delimiter != '\n') {
                continue;
            }
            if (!input.options.header) {
                if (std::ranges::all_of(cells, may_be_name)) {
                    add_units(text, headers.emplace_back(delimiter, line + record.line_count, cells));
                }
            } else if (const auto names = split_cells(*input.options.header, ','); names.size() == cells.size()) {
                headers.emplace_back(delimiter, line, names);
            }
        }
    }
    return headers;
}

bool has_numbers_beneath(const Text& text, const Header& header, std::size_t column) {
    const std::size_t end = std::min(text.lines().size(), header.first_row + most_title_lines);
    std::size_t numbers = 0;
    std::size_t others = 0;
    for (std::size_t line = header.first_row; line < end && (numbers > 0 || others == 0);) {
        const bool is_row = !is_filler(text.lines()[line]);
        const Record record =
            is_row ? first_record(std::span(text.lines()).subspan(line), header.delimiter).value_or(Record{})
                   : Record{};
        const Cells& cells = record.cells;
        line += record.line_count;
        if (cells.size() <= column || (header.delimiter == ' ' && cells.size() != header.names.size())) {
            others += is_row ? 1 : 0;
        } else if (!is_missing(cells[column])) {
            ++(size_in(cells[column]).digits.empty() ? others : numbers);
        }
    }
    // Prose can have a line that looks like a header above one that is a number. So can a log, but not a table.
    return numbers > 0 && (numbers >= others || (header.names.size() > 1 && numbers > 1));
}

bool is_missing(std::string_view cell) {
    return cell.empty() ||
           (cell.starts_with('[') && cell.ends_with(']') && split_number(cell.substr(1)).digits.empty()) ||
           (cell.size() < 5 && is_listed(lower_case(cell), "n/a #n/a na nan null none - --"));
}

Table::Table(Input& input, const Text& text, const Header& header) : width_(header.names.size()) {
    if (width_ > most_columns) {
        input.fail(
            fmt::format("it has over {} columns: keep only the time and the memory", format_count(most_columns)));
    }
    std::vector<std::size_t> prose;
    for (std::size_t next = header.first_row; next < text.lines().size();) {
        input.check_stop();
        const std::size_t line = next++;
        const std::string_view content = text.lines()[line];
        if (is_filler(content) ||
            (header.first_row > 0 && !input.options.header && content == text.lines()[header.first_row - 1])) {
            continue;
        }
        std::optional<Record> record = first_record(std::span(text.lines()).subspan(line), header.delimiter);
        if (!record) {
            text.reject(line, "a quote is left open: close it, or double it if it belongs to the text");
            continue;
        }
        next = line + record->line_count;
        Cells& cells = record->cells;
        // A tool's complaint between its readings.
        if (cells.size() == 1 && width_ > 1 && split_number(cells.front()).digits.empty()) {
            prose.push_back(line);
            continue;
        }
        while (cells.size() > width_ && cells.back().empty()) {
            cells.pop_back();
        }
        if (cells.size() > width_ || (cells.size() < width_ && line + 1 == text.lines().size())) {
            text.reject(line,
                        fmt::format("it has {} cells under {} names: put quotes around cells that hold the delimiter",
                                    cells.size(), width_));
            continue;
        }
        if (cell_count() > most_values || lines_.size() == most_readings) {
            input.fail(fmt::format("it has over {} rows or {} cells: import a part of it", format_count(most_readings),
                                   format_count(most_values)));
        }
        cells.resize(width_);
        for (const std::string& each : cells) {
            borders_.push_back(text_.append(each).size());
        }
        lines_.push_back(line);
    }
    if (!prose.empty()) {
        input.note(prose.front(),
                   fmt::format("lines that are no rows, like this one, were left out: {}.", prose.size()));
    }
    drop_cut_number(text, meaning_of(header.labels.back()).has_value());
    find_decimal_sign(header.delimiter);
}

/// A line that was cut inside its last cell still has all its cells.
void Table::drop_cut_number(const Text& text, bool ends_in_memory) {
    if (size() < 2 || !text.may_be_cut(lines_.back())) {
        return;
    }
    const NumberToken last = split_number(cell(size() - 1, width_ - 1));
    const NumberToken before = split_number(cell(size() - 2, width_ - 1));
    const auto whole_digits = [](const NumberToken& number) {
        return std::ranges::find_if_not(number.digits, is_digit) - number.digits.begin();
    };
    const bool lost_unit = !before.rest.empty() && last.rest.size() < before.rest.size() && !unit_size(last.rest);
    const bool lost_digits =
        std::ranges::all_of(cell(size() - 1, width_ - 1), is_digit) && whole_digits(last) < whole_digits(before);
    const bool ends_in_sign = last.rest == "." || last.rest == ",";
    if (!before.digits.empty() && (lost_unit || (lost_digits && ends_in_memory) || ends_in_sign)) {
        text.reject(lines_.back(), "");
        lines_.pop_back();
        borders_.resize(borders_.size() - width_);
    }
}

void Table::find_decimal_sign(char delimiter) {
    constexpr std::size_t enough = 10'000;
    std::vector<NumberToken> numbers;
    for (std::size_t index = 0; index < std::min(cell_count(), enough); ++index) {
        numbers.push_back(size_in(cell_at(index)));
    }
    decimal_sign_ = decimal_sign_in(numbers);
    // Spreadsheets part cells by commas only where those are not the decimal sign.
    decimal_sign_ = !decimal_sign_ && delimiter == ',' ? DecimalSign::Point : decimal_sign_;
}

}  // namespace memtide::exchange
