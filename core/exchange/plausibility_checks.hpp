#pragma once

#include "exchange/source.hpp"

namespace memtide::exchange {

/// Looks for signs that a log or a table was not what it was taken for, while its readings are still in the file's
/// order. Mends what it can, notes what it cannot be sure of, and throws Error if the times are no clock.
void check_plausibility(Input& input, Source& source);

}  // namespace memtide::exchange
