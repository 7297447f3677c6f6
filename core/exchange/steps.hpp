#pragma once

#include "exchange/source.hpp"

namespace memtide::exchange {

/// How many steps a job had done at each of the numbers that it printed. Those may start again with each epoch, go back
/// to a checkpoint, or be interrupted by an evaluation's own.
std::vector<Step> count_steps(std::span<const Reading> numbers);

}  // namespace memtide::exchange
