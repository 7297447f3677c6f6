#pragma once

#include "analysis/report.hpp"

namespace memtide::ui {

/// The selection's answer in a sentence or two.
std::string summarise(const analysis::Report& report);

}  // namespace memtide::ui
