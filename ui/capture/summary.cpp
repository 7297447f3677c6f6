#include "ui/capture/summary.hpp"

#include <QFileInfo>

#include "analysis/queries/describe.hpp"
#include "model/text.hpp"
#include "ui/text.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/limits.hpp"
#include "wording/words.hpp"

namespace memtide::ui {
namespace {

/// The first finding, or else the reason for the verdict.
QString reason_for(const analysis::Diagnosis& diagnosis) {
    const std::string odd_rank = diagnosis.odd_rank ? " " + wording::describe(*diagnosis.odd_rank) : "";
    if (diagnosis.findings.empty() || diagnosis.verdict == analysis::Verdict::Unclear) {
        return plain(wording::explain(diagnosis) + odd_rank);
    }
    // All causes together meet the limit sooner than the first would.
    const wording::FindingText first = wording::text_of(diagnosis.findings.front());
    return plain(first.headline + " " + first.cause +
                 (diagnosis.forecast ? " " + wording::describe(*diagnosis.forecast) : "") + odd_rank);
}

}  // namespace

QString verdict_of(const analysis::Diagnosis& diagnosis) {
    return capitalised(plain(wording::describe(diagnosis.verdict)));
}

RecentCapture recent_of(std::span<const std::filesystem::path> files, const RunInfo& run,
                        const analysis::Diagnosis& diagnosis) {
    const QFileInfo first(name_of_path(files.front()));
    RecentCapture recent{
        first.absoluteFilePath(), plain(elide(analysis::short_command(run.command), 120)),
        run.started_unix_us != 0 ? QDateTime::fromMSecsSinceEpoch(run.started_unix_us / 1000) : first.lastModified(),
        verdict_of(diagnosis) + (run.complete ? "" : ", unfinished"), reason_for(diagnosis).left(400)};
    for (const std::filesystem::path& file : files.subspan(1)) {
        recent.other_files << QFileInfo(name_of_path(file)).absoluteFilePath();
    }
    return recent;
}

}  // namespace memtide::ui
