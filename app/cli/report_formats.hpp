#pragma once

#include "analysis/report.hpp"

namespace memtide::cli {

std::string as_text(const analysis::Report& report, const analysis::Diagnosis& diagnosis,
                    const std::optional<analysis::Peak>& peak, const store::CaptureReader& capture);
/// For a bug report.
std::string as_markdown(const analysis::Report& report, const analysis::Diagnosis& diagnosis,
                        const std::optional<analysis::Peak>& peak, const store::CaptureReader& capture);
std::string as_json(const analysis::Report& report, const analysis::Diagnosis& diagnosis,
                    const std::optional<analysis::Peak>& peak, const store::CaptureReader& capture);

}  // namespace memtide::cli
