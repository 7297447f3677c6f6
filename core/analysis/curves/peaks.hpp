#pragma once

#include "analysis/curves/trend.hpp"

namespace memtide::analysis {

/// The trend of a curve's highs, if they keep rising although the curve falls back between them. The test for growth
/// looks at lows, and so is blind to a temporary that is larger each time.
std::optional<Trend> rising_peaks(Points points, double least, const StepsIn& steps_in = {});

}  // namespace memtide::analysis
