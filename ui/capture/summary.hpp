#pragma once

#include <QString>

#include "analysis/report.hpp"
#include "ui/state/settings.hpp"

namespace memtide::ui {

/// "Too short to tell"
QString verdict_of(const analysis::Diagnosis& diagnosis);
/// `files` are those that it was opened from.
RecentCapture recent_of(std::span<const std::filesystem::path> files, const RunInfo& run,
                        const analysis::Diagnosis& diagnosis);

}  // namespace memtide::ui
