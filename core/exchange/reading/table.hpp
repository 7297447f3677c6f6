#pragma once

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

    Header(char sign, std::size_t row, std::span<const std::string_view> cells);

    /// The first column with no other words than those listed, and with one of those `needed`, if any are.
    std::optional<std::size_t> column_of(std::string_view words, std::string_view needed = {}) const;
};

/// Quotes around a cell are taken off; doubled ones within it stay.
std::vector<std::string_view> split_cells(std::string_view line, char delimiter);

/// For each of the first few lines and each delimiter, or for the header that the options give.
std::vector<Header> possible_headers(const Input& input, const Text& text);

/// Whether the first rows have numbers in that column.
bool has_numbers_beneath(const Text& text, const Header& header, std::size_t column);

/// "", "N/A", "[Not Supported]", "NaN" and their like.
bool is_missing(std::string_view cell);

/// Without empty rows, comments and repeats of the header.
class Table {
public:
    Table(Input& input, const Text& text, const Header& header);

    std::size_t size() const { return lines_.size(); }
    std::size_t line(std::size_t row) const { return lines_[row]; }
    std::string_view cell(std::size_t row, std::size_t column) const { return cells_[row * width_ + column]; }
    std::optional<DecimalSign> decimal_sign() const { return decimal_sign_; }

private:
    void drop_cut_number(const Text& text, bool ends_in_memory);
    void find_decimal_sign(char delimiter);

    std::size_t width_;
    std::vector<std::size_t> lines_;
    std::vector<std::string_view> cells_;
    std::optional<DecimalSign> decimal_sign_;
};

}  // namespace memtide::exchange
