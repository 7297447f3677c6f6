#pragma once

#include <QString>

#include "analysis/report.hpp"

namespace memtide::ui {

/// "Too short to tell"
QString verdict_of(const analysis::Diagnosis& diagnosis);
/// The first finding if memory grows, and else the reason for the verdict.
QString headline_of(const analysis::Diagnosis& diagnosis);
/// What the selection shows, in a sentence or two.
QString summary_of(const analysis::Report& report);

}  // namespace memtide::ui
