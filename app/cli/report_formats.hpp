#pragma once

#include "analysis/report.hpp"

namespace memtide::cli {

std::string as_text(const analysis::FullReport& full, const store::CaptureReader& capture);
std::string as_json(const analysis::FullReport& full, const store::CaptureReader& capture);

}  // namespace memtide::cli
