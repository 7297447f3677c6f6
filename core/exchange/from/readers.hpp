#pragma once

#include "exchange/reading/pickle.hpp"
#include "exchange/reading/table.hpp"
#include "exchange/source.hpp"

namespace memtide::exchange {

// One file for each. A reader gives nothing if the input is not of its format, and throws Error if it is but is
// unsound.

std::optional<Source> from_tracemalloc_dump(Input& input, const Pickle& pickle, Code& code);
std::optional<Source> from_cuda_snapshot(Input& input, const Pickle& pickle, Code& code);

std::optional<Source> from_massif(Input& input, const Text& text, Code& code);
std::optional<Source> from_mprof(Input& input, const Text& text);
/// The plain output of top, pidstat or docker stats.
std::optional<Source> from_process_listing(Input& input, const Text& text);
std::optional<Source> from_statistics_table(Input& input, const Text& text, Code& code);
/// psrecord, nvidia-smi, and any other table of times and sizes.
std::optional<Source> from_memory_table(Input& input, const Text& text);
std::optional<Source> from_printed_statistics(Input& input, const Text& text, Code& code);
std::optional<Source> from_log(Input& input, const Text& text);

/// Tries them all. A log may hold printed statistics too, and so give two.
std::vector<Source> read_any(Input& input, std::string_view bytes, Code& code);

constexpr const char* traced_by_tracemalloc = "only what tracemalloc traced";

}  // namespace memtide::exchange
