#pragma once

#include "analysis/compare/comparison.hpp"
#include "wording/diagnosis.hpp"

namespace memtide::wording {

/// What became of each cause, and of the peak: "The leak at train.py:18 is gone; peak fell 41%."
std::string summarise(const analysis::Comparison& comparison);
/// "Fixed" only if each cause of growth is certainly gone, and the later run is stable.
Headline headline_of(const analysis::Comparison& comparison);

}  // namespace memtide::wording
