#pragma once

#include <string>
#include <string_view>

#include "model/units.hpp"

namespace memtide {

/// Binary units and three significant digits: "412 MiB", "1.50 GiB", "96 B".
std::string format_bytes(Bytes bytes);
/// The same with a sign: "+412 MiB".
std::string format_growth(Bytes bytes);
/// "52,100".
std::string format_count(std::int64_t count);
/// "0.25 s", "13.2 s", "4:05", "2:03:10".
std::string format_time(Time time);

/// Reads "90", "1.5s", "250ms", "2min", "1h30m" or "1:30:00". Throws Error on anything else.
Time parse_time(std::string_view text);
/// Reads "4096", "512MiB", "1.5 GiB", "2G" (binary too) or "2GB" (decimal). Throws Error on anything else.
Bytes parse_size(std::string_view text);

}  // namespace memtide
