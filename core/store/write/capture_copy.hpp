#pragma once

#include <filesystem>

namespace memtide::store {

/// Copies a capture as of its last commit into `copy`, an empty file that nobody else has open. A copy of one that is
/// still being recorded ends there, as if the recording had been stopped, and says so. Throws Error.
void copy_capture(const std::filesystem::path& original, const std::filesystem::path& copy, bool is_being_recorded);

}  // namespace memtide::store
