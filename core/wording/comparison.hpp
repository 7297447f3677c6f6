#pragma once

#include "analysis/compare/comparison.hpp"

namespace memtide::wording {

/// What became of each cause, and of the peak: "The leak at train.py:18 is gone; peak fell 41%."
std::string summarise(const analysis::Comparison& comparison);

}  // namespace memtide::wording
