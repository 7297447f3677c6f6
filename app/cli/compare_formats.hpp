#pragma once

#include "analysis/compare/comparison.hpp"

namespace memtide::cli {

std::string as_text(const analysis::Comparison& comparison);
std::string as_json(const analysis::Comparison& comparison);

}  // namespace memtide::cli
