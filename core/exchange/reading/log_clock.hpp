#pragma once

#include "exchange/reading/stamps.hpp"

namespace memtide::exchange {

/// The times of some lines of a log, which are given in their order. A line without a time has that of the last line
/// before it with one, as the lines of a traceback do. If too few have one, there is no clock and no times.
///
/// `known` has the stamps that a pattern has picked out, if it did.
Moments times_of_lines(Input& input, const Text& text, std::span<const std::size_t> lines,
                       std::span<const std::optional<Stamp>> known = {});

}  // namespace memtide::exchange
