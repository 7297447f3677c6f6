#pragma once

#include <QString>

#include "analysis/report.hpp"
#include "ui/state/settings.hpp"

namespace memtide::ui {

/// "Too short to tell"
QString verdict_of(const analysis::Diagnosis& diagnosis);
/// The first finding, or else the reason for the verdict.
QString headline_of(const analysis::Diagnosis& diagnosis);
RecentCapture recent_of(const std::filesystem::path& path, const RunInfo& run, const analysis::Diagnosis& diagnosis);
/// What the selection shows, in a sentence or two.
QString summary_of(const analysis::Report& report);

}  // namespace memtide::ui
