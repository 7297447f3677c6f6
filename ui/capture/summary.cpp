#include "ui/capture/summary.hpp"

#include <QFileInfo>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/text.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/limits.hpp"
#include "wording/report.hpp"
#include "wording/words.hpp"

namespace memtide::ui {
namespace {

std::string footprint_sentence(const analysis::Report& report) {
    if (!report.after.footprint) {
        return report.run.is_imported() ? "" : "The footprint was not sampled.";
    }
    const std::string level = format_bytes(*report.after.footprint);
    return report.query.is_moment()
               ? "The footprint is " + level + "."
               : "The footprint changed by " +
                     format_growth(
                         analysis::growth_between(report.before.footprint, report.after.footprint).value_or(Bytes{})) +
                     ", to " + level + ".";
}

std::string site_sentence(const analysis::Report& report) {
    if (report.table.sites.empty()) {
        return "";
    }
    const analysis::Site& top = report.table.sites.front();
    const Bytes size = top.sizes.by(report.query.sort_by);
    const std::string place = elide(analysis::short_place(top.place), 60) +
                              (top.place.function.empty() ? "" : " (" + elide(top.place.function, 60) + ")");
    switch (report.query.sort_by) {
        case analysis::SortBy::Growth:
            return top.sizes.clearly_grew() ? place + " grew most, by " + format_bytes(size) + ". "
                                            : "No site clearly grew. ";
        case analysis::SortBy::Live:
            return place + " holds most, " + format_bytes(size) + ". ";
        case analysis::SortBy::Peak:
            return place + " held most at the peak, " + format_bytes(size) + ". ";
        case analysis::SortBy::Allocated:
            break;
    }
    return place + " allocated most, " + format_bytes(size) + ". ";
}

std::string peak_sentence(const analysis::Report& report) {
    return analysis::has_passing_peak(report) && report.query.sort_by == analysis::SortBy::Growth
               ? " At its peak " + format_bytes(report.table.total.at_peak) + " was live: sort by At peak to see what."
               : "";
}

}  // namespace

QString verdict_of(const analysis::Diagnosis& diagnosis) {
    return capitalised(plain(wording::describe(diagnosis.verdict)));
}

QString headline_of(const analysis::Diagnosis& diagnosis) {
    const std::string odd_rank = diagnosis.odd_rank ? " " + wording::describe(*diagnosis.odd_rank) : "";
    if (diagnosis.findings.empty() || diagnosis.verdict == analysis::Verdict::Unclear) {
        return plain(wording::explain(diagnosis) + odd_rank);
    }
    // All causes together meet the limit sooner than the first would.
    const wording::FindingText first = wording::text_of(diagnosis.findings.front());
    return plain(first.headline + " " + first.cause +
                 (diagnosis.forecast ? " " + wording::describe(*diagnosis.forecast) : "") + odd_rank);
}

RecentCapture recent_of(const std::filesystem::path& path, const RunInfo& run, const analysis::Diagnosis& diagnosis) {
    return {QFileInfo(name_of_path(path)).absoluteFilePath(), plain(elide(analysis::short_command(run.command), 120)),
            run.started_unix_us != 0 ? QDateTime::fromMSecsSinceEpoch(run.started_unix_us / 1000)
                                     : QFileInfo(name_of_path(path)).lastModified(),
            verdict_of(diagnosis) + (run.complete ? "" : ", unfinished"), headline_of(diagnosis).left(400)};
}

QString summary_of(const analysis::Report& report) {
    return plain(site_sentence(report) + footprint_sentence(report) + peak_sentence(report) + " " +
                 wording::explain_coarse_snapshots(report))
        .trimmed();
}

}  // namespace memtide::ui
