#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/detectors.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

/// Only tracemalloc's snapshots together with a log of the process give an import a ledger.
Series unseen_by_tracemalloc(const Evidence& evidence) {
    return evidence.ledger({Metric::Unexplained});
}

void find_beyond_sites(const Evidence& evidence, Findings& findings) {
    constexpr std::size_t fewest_snapshots = 4;
    const Series unseen = unseen_by_tracemalloc(evidence);
    const bool compared = unseen.size() >= fewest_snapshots;
    if (!compared && !findings.empty()) {
        return;
    }
    const Series curve = compared ? unseen : evidence.footprint();
    const Trend trend = evidence.trend_of(curve, least_growth);
    // An allocator's overhead on a leak is part of that leak.
    if (!trend.grows() ||
        (!findings.empty() && trend.growth < static_cast<double>(findings.front().bytes->count) / 4)) {
        return;
    }
    Finding finding = evidence.growth_of(FindingKind::Unexplained, trend, curve);
    const std::vector<Grower> growers = evidence.growers({Metric::Rss});
    finding.confidence = std::min(finding.confidence, Confidence::Medium);
    finding.processes = pids_of(growers);
    if (growers.size() > 1) {
        finding.evidence.push_back("By process: " + evidence.list(growers) + ".");
    }
    if (compared) {
        finding.cause =
            "Memory grows where tracemalloc cannot see: in tensors or other native code, in what the allocator keeps, "
            "or in shared memory.";
    } else {
        finding.cause = fmt::format("Memory grows in {}, and {}.", evidence.who(growers),
                                    evidence.scope().tracked().empty() ? "the imported files hold no stacks to say why"
                                                                       : "no one site does so clearly");
    }
    finding.advice = "Record the job with 'memtide run', which names the cause and the line.";
    findings.push_back(std::move(finding));
}

std::optional<std::string> remark_on_unseen(const Evidence& evidence) {
    const Series unseen = unseen_by_tracemalloc(evidence);
    const Series whole = evidence.ledger({Metric::Footprint});
    if (unseen.empty() || whole.empty() || unseen.back().value <= 0 || whole.back().value <= 0) {
        return std::nullopt;
    }
    const std::int64_t growth = whole.back().value - whole.front().value;
    const std::int64_t unseen_growth =
        std::clamp<std::int64_t>(unseen.back().value - unseen.front().value, 0, std::max<std::int64_t>(growth, 0));
    return fmt::format(
        "tracemalloc could not see {} of the process's {} ({:.0f}%) at {}{}.", format_bytes({unseen.back().value}),
        format_bytes({whole.back().value}),
        100.0 * static_cast<double>(unseen.back().value) / static_cast<double>(whole.back().value),
        format_time(whole.back().time),
        growth >= mib ? fmt::format(", nor {} of the {} that it had gained since {}", format_bytes({unseen_growth}),
                                    format_bytes({growth}), format_time(whole.front().time))
                      : "");
}

}  // namespace

void find_in_import(const Evidence& evidence, Findings& findings) {
    if (const auto live = judge_heap(evidence).live) {
        find_leaks(evidence, *live, findings);
    }
    if (std::ranges::count(findings, FindingKind::Gpu, &Finding::kind) == 0) {
        find_beyond_sites(evidence, findings);
        // A GPU's file may go on for much longer than the one that the range was chosen on.
        const TimeRange life = evidence.scope().lifetime();
        const Series host = evidence.scope().footprint(life, 100);
        const bool outlasts = !host.empty() && span_of(host) < life.length() / 2;
        find_gpu_growth(outlasts ? Evidence(evidence.scope(), life, {}) : evidence, findings);
    }
}

std::vector<std::string> remarks_on_import(const Evidence& evidence) {
    std::vector<std::string> remarks;
    if (auto unseen = remark_on_unseen(evidence)) {
        remarks.push_back(std::move(*unseen));
    }
    const std::vector<Mark> marks = evidence.capture().marks();
    for (const auto& [kind, name] : {std::pair{MarkKind::OutOfMemory, "Out-of-memory errors"},
                                     {MarkKind::Restart, "Restarts"},
                                     {MarkKind::LargeAllocation, "Large allocations"}}) {
        if (const auto last = std::ranges::find(marks.rbegin(), marks.rend(), kind, &Mark::kind);
            last != marks.rend()) {
            remarks.push_back(fmt::format(
                "{}: {}. The last was at {}: {}.{}", name, format_count(std::ranges::count(marks, kind, &Mark::kind)),
                format_time(last->time), elide(last->label, 200),
                kind == MarkKind::Restart ? " Growth is judged in the longest stretch between them." : ""));
        }
    }
    return remarks;
}

}  // namespace memtide::analysis
