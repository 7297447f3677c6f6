#pragma once

#include "exchange/reading/stamps.hpp"
#include "exchange/reading/table.hpp"

namespace memtide::exchange {

struct TimeColumns {
    std::size_t time = 0;
    /// Where the date has a column of its own.
    std::optional<std::size_t> date;
};

std::optional<TimeColumns> time_columns_of(const Header& header);

/// Takes those out of `rows` that have no time. Without columns, the rows are one second apart.
Moments read_times(Input& input, const Text& text, const Header& header, const Table& table,
                   const std::optional<TimeColumns>& columns, std::vector<std::size_t>& rows);

}  // namespace memtide::exchange
