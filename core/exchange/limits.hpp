#pragma once

#include <cstddef>

#include "model/units.hpp"

namespace memtide::exchange {

// docs/import.md states each of these.

constexpr std::size_t largest_file = gib;
constexpr std::size_t most_files = 10'000;
constexpr std::size_t most_lines = 20'000'000;
constexpr std::size_t most_readings = 2'000'000;
constexpr std::size_t most_curves = 10'000;
constexpr std::size_t most_columns = 1000;
constexpr std::size_t most_lines_in_a_row = 10'000;
/// Of a table's cells, of a pickle's values, and of the rows of all snapshots together.
constexpr std::size_t most_values = 64'000'000;
/// Of a pickle's containers and of a stack.
constexpr std::size_t deepest_nesting = 1024;
/// Of a log's line or a frame's name, the rest is left out.
constexpr std::size_t longest_text = 16 * kib;
constexpr std::int64_t largest_amount = gib * mib;
constexpr Time longest_span = std::chrono::years(10);

}  // namespace memtide::exchange
