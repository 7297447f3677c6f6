#pragma once

#include <filesystem>
#include <span>
#include <stop_token>

namespace memtide::exchange {

/// Makes one job of the captures of several ranks or nodes, on the clock of the first to start. `merged` must be
/// missing or empty. Throws Error for a capture that is given twice, or that was imported.
void merge_captures(std::span<const std::filesystem::path> captures, const std::filesystem::path& merged,
                    const std::stop_token& stop = {});

/// Whether two captures were recorded at the same time, of different ranks.
bool are_one_job(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace memtide::exchange
