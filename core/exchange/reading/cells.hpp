#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace memtide::exchange {

// A space as the delimiter stands for any run of blanks, and a line feed for none at all.

using Cells = std::vector<std::string>;

/// Of one line. A quote that it leaves open ends with it.
Cells split_cells(std::string_view line, char delimiter);

struct Record {
    Cells cells;
    /// More than one where a quoted cell holds line feeds.
    std::size_t line_count = 1;
};

/// The record that starts with the first of the lines. Nothing if a quote in it is never closed.
std::optional<Record> first_record(std::span<const std::string_view> lines, char delimiter);

}  // namespace memtide::exchange
