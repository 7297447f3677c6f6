#pragma once

#include "exchange/source.hpp"

namespace memtide::exchange {

/// Puts all on one clock, which is returned, and says wherever that took a guess. Pieces of one log become one source.
/// Throws Error if two sources measure the same thing in different ways.
Clock align(std::vector<Source>& sources, std::vector<std::string>& notices);

}  // namespace memtide::exchange
