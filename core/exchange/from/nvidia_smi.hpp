#pragma once

#include "exchange/reading/stamps.hpp"
#include "exchange/reading/table.hpp"

namespace memtide::exchange {

// What is special about the tables of nvidia-smi --format=csv.

bool is_nvidia_smi(const Header& header);

/// For --format=csv,noheader. Throws Error if the cells do not show which of them is memory.used.
std::optional<Header> implied_nvidia_header(Input& input, const Text& text);

/// By index, by UUID or bus id, or else by each row's place among those of one moment.
std::vector<GpuId> gpus_of_rows(Input& input, const Header& header, const Table& table,
                                std::span<const std::size_t> rows, const Moments& moments);

}  // namespace memtide::exchange
