#pragma once

#include "exchange/reading/cells.hpp"
#include "exchange/reading/labels.hpp"
#include "exchange/reading/numbers.hpp"

namespace memtide::exchange {

/// One way in which a text might be a table.
struct Header {
    /// A space stands for any run of blanks. A table of one column has a line feed.
    char delimiter = ',';
    std::size_t first_row = 0;
    std::vector<std::string> names;
    std::vector<Label> labels;

    Header(char sign, std::size_t row, Cells cells);

    /// The first column with no other words than those listed, and with one of those `needed`, if any are.
    std::optional<std::size_t> column_of(std::string_view words, std::string_view needed = {}) const;
};

/// Of "100MiB / 15GiB", as docker writes what is used and the limit, the first. It has no digits if it is no size.
NumberToken size_in(std::string_view cell, std::size_t line = 0);

/// For each of the first few lines and each delimiter, or for the header that the options give.
std::vector<Header> possible_headers(const Input& input, const Text& text);

/// Whether the first row, and most of those after it, have numbers in that column.
bool has_numbers_beneath(const Text& text, const Header& header, std::size_t column);

/// "", "N/A", "[Not Supported]", "NaN" and their like.
bool is_missing(std::string_view cell);

/// Without empty rows, comments and repeats of the header.
class Table {
public:
    Table(Input& input, const Text& text, const Header& header);

    std::size_t size() const { return lines_.size(); }
    std::size_t line(std::size_t row) const { return lines_[row]; }
    std::string_view cell(std::size_t row, std::size_t column) const { return cell_at(row * width_ + column); }
    std::optional<DecimalSign> decimal_sign() const { return decimal_sign_; }

private:
    std::size_t cell_count() const { return borders_.size() - 1; }
    std::string_view cell_at(std::size_t index) const {
        return std::string_view(text_).substr(borders_[index], borders_[index + 1] - borders_[index]);
    }
    void drop_cut_number(const Text& text, bool ends_in_memory);
    void find_decimal_sign(char delimiter);

    std::size_t width_;
    std::vector<std::size_t> lines_;
    /// All cells in a row, and where each begins and ends.
    std::string text_;
    std::vector<std::size_t> borders_{0};
    std::optional<DecimalSign> decimal_sign_;
};

}  // namespace memtide::exchange
