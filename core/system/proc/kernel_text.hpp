#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading /proc and /sys, where any file may vanish or be denied at any moment.

namespace memtide::system {

/// At most `limit` bytes. Nothing if the file cannot be read.
std::optional<std::string> read_text(const std::string& path, std::size_t limit = 1U << 24U);

/// The entries of a folder whose names are numbers, in order.
std::optional<std::vector<int>> numbered_entries(const std::string& folder);

/// Leaves out empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The number at the start, after any blanks.
std::optional<std::int64_t> leading_number(std::string_view text, int base = 10);

/// The value on the line "key: 12 kB" or "key 12". Kilobytes are turned into bytes.
std::optional<std::int64_t> field(std::string_view text, std::string_view key);

/// Microseconds stalled, from the line "some" or "full" of a pressure file.
std::optional<std::int64_t> pressure_total(std::string_view text, std::string_view line);

/// Takes " (deleted)" off the end of a path, and says whether it was there.
bool strip_deleted(std::string& path);

/// Nothing unless both are known.
std::optional<std::int64_t> difference(std::optional<std::int64_t> whole, std::optional<std::int64_t> part);

}  // namespace memtide::system
