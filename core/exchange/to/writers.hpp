#pragma once

#include <algorithm>
#include <map>

#include "analysis/report.hpp"
#include "model/error.hpp"
#include "wording/report.hpp"

namespace memtide::exchange {

// One file for each. They give the bytes of the file, for the processes and the range that the request selects.

std::string to_pprof(const store::CaptureReader& capture, const analysis::ReportRequest& request);
/// Each stack's number is the measure that the request sorts by, or else what is live.
std::string to_folded(const store::CaptureReader& capture, const analysis::ReportRequest& request);
std::string to_sites_csv(const store::CaptureReader& capture, const analysis::ReportRequest& request);

/// For a bug report.
std::string to_markdown(const analysis::FullReport& full, const store::CaptureReader& capture);
/// One page that needs nothing else. It is under 2 MB, whatever the capture.
std::string to_html(const store::CaptureReader& capture, const analysis::ReportRequest& request);

// Unless the request gives an end, these two cover the whole capture.
std::string to_perfetto(const store::CaptureReader& capture, const analysis::ReportRequest& request);
std::string to_timeline_csv(const store::CaptureReader& capture, const analysis::ReportRequest& request);

/// Throws Error, which says why, if there are no stacks to export.
inline analysis::Report report_with_sites(const store::CaptureReader& capture, const analysis::ReportRequest& request) {
    analysis::Report report = analysis::make_report(capture, request);
    if (!report.table.snapshots) {
        throw Error(wording::explain_empty_table(report) + " The timeline can be exported with --format perfetto.");
    }
    return report;
}

inline TimeRange given_range(const analysis::Scope& scope, const analysis::ReportRequest& request) {
    return {request.from.value_or(Time{}), request.to.value_or(scope.run().duration)};
}

/// As many as a viewer copes with. Longer captures are exported at a coarser level, which keeps the spikes.
constexpr std::size_t exported_points = 20'000;

}  // namespace memtide::exchange
