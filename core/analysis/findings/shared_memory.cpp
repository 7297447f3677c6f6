#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/detectors.hpp"
#include "analysis/findings/keeper.hpp"
#include "analysis/ledger.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

/// Segments that were made alike and are kept alike.
struct Kind {
    const SegmentRow* example = nullptr;
    std::int64_t count = 0;
    Bytes size;

    bool is_used() const { return !example->mapped_by.empty() || !example->held_by.empty(); }
};

/// The kind that holds most of what is new in the range, or else most of all.
Kind commonest(std::span<const SegmentRow> rows, Time since) {
    std::map<std::tuple<bool, SegmentKind, std::string, bool>, Kind> kinds;
    for (const SegmentRow& row : rows) {
        const std::string& name = row.segment.name;
        const bool used = !row.mapped_by.empty() || !row.held_by.empty();
        Kind& kind = kinds[{row.segment.appeared > since, row.segment.kind,
                            name.substr(0, name.find_first_of("_-.0123456789", name.rfind('/') + 1)), used}];
        kind = {kind.example != nullptr ? kind.example : &row, kind.count + 1, kind.size + row.segment.size};
    }
    const auto weight = [](const auto& entry) { return entry.second.size.count * (std::get<0>(entry.first) ? 4 : 1); };
    return kinds.empty() ? Kind{} : std::ranges::max_element(kinds, {}, weight)->second;
}

std::string advise(const Kind& kind) {
    const Segment& segment = kind.example->segment;
    if (base_name(segment.name).starts_with("torch_")) {
        return "A tensor that comes from a DataLoader worker or a queue lives in shared memory, and so does every view "
               "of it. "
               "Keep tensor.clone() instead, or only the numbers that you need.";
    }
    if (segment.kind == SegmentKind::SystemV) {
        return "Remove each segment with shmctl(IPC_RMID) and detach it when done. 'ipcs -m' lists those left, and "
               "ipcrm removes them.";
    }
    if (segment.kind == SegmentKind::File && !segment.unlinked) {
        return kind.is_used() ? "Close and unlink each segment when done with it (in Python, close() and unlink()), or "
                                "write it to a disk."
                              : "Delete the files when done with them (for a SharedMemory, unlink() as well as "
                                "close()), or write them to a "
                                "disk. They stay in RAM even after the job ends.";
    }
    return "Unmap each segment and close its descriptor when done with it, or copy out what you keep.";
}

void describe_segments(const Evidence& evidence, const Kind& kind, const std::string& keeper, Finding& finding) {
    const SegmentRow& example = *kind.example;
    const std::string name = elide(example.segment.name, 80);
    const std::string what =
        kind.count == 1 ? "the segment " + name : fmt::format("{} segments like {}", format_count(kind.count), name);
    const std::string site = finding.site ? ", mapped at " + describe(*finding.site) : "";
    finding.cause = kind.is_used() ? fmt::format("Shared memory is kept by {}: {}{}.", keeper, what, site)
                                   : fmt::format("The job has left {} in memory, which nobody maps or holds.", what);
    finding.advice = advise(kind);
    const auto creator = std::ranges::find(evidence.scope().images(), example.segment.creator, &Image::id);
    finding.evidence.push_back(fmt::format(
        "They come to {}{}{}.", format_bytes(kind.size),
        creator != evidence.scope().images().end() ? "; the one named was made by " + evidence.name(*creator) : "",
        example.segment.kind == SegmentKind::File && example.segment.unlinked
            ? "; they are unlinked, so ls does not show them"
            : ""));
}

void note_guesses(std::span<const SegmentRow> rows, Finding& finding) {
    Bytes guessed;
    for (const SegmentRow& row : rows) {
        guessed += row.creator || row.segment.preexisting ? Bytes{} : row.segment.size;
    }
    if (guessed.count > finding.bytes->count / 10) {
        finding.confidence = Confidence::Low;
        finding.evidence.push_back(
            fmt::format("The making of {} of it was not seen: those files are taken for the job's because it wrote as "
                        "much when they appeared.",
                        format_bytes(guessed)));
    }
}

}  // namespace

void find_shared_memory(const Evidence& evidence, Findings& findings) {
    const bool surveyed = evidence.has_ledger();
    const Series curve = surveyed                        ? evidence.ledger({Metric::Shared})
                         : evidence.scope().whole_tree() ? evidence.series(Metric::TreeShared)
                                                         : Series{};
    const Trend trend = evidence.trend_of(curve, least_growth);
    if (!trend.grows()) {
        return;
    }
    Finding finding = evidence.growth_of(FindingKind::SharedMemory, trend, curve);
    const auto keepers = evidence.growers({surveyed ? Metric::Shared : Metric::RssShared});
    finding.processes = pids_of(keepers);
    if (const auto& sites = evidence.sites().growing_shared; !sites.empty()) {
        finding.site = blame(evidence.capture(), sites.front().heaviest, Domain::Shared);
    }
    const Time end = evidence.range().to;
    const std::vector<SegmentRow> rows = segments_at(evidence.scope(), end);
    const Kind kind = commonest(rows, trend.range.from);
    if (kind.example != nullptr) {
        describe_segments(evidence, kind, evidence.who(keepers), finding);
    } else {
        finding.cause = fmt::format("Shared memory is kept by {}.", evidence.who(keepers));
        finding.advice = "Unmap, close and unlink each segment when done with it, or copy out what you keep.";
    }
    note_guesses(rows, finding);
    name_keeper(evidence, finding.site ? evidence.sites().growing_shared.front().stacks : std::vector<StackId>{},
                finding);
    if (keepers.size() > 1) {
        finding.evidence.push_back("By process: " + evidence.list(keepers) + ".");
    }
    if (const Trend count = evidence.trend_of(evidence.ledger({Metric::Segments}), 4); count.grows()) {
        finding.count = std::llround(count.growth);
        finding.count_rates = evidence.rates_of(count);
    }

    std::vector<std::optional<Forecast>> forecasts{finding.forecast};
    if (kind.example == nullptr || kind.example->segment.name.starts_with("/dev/shm/")) {
        forecasts.push_back(
            forecast(shm_limit(evidence.capture(), end), end, trend.slowest, trend.fastest, largest_fall(curve)));
    }
    if (kind.example != nullptr && !kind.example->held_by.empty() && !keepers.empty()) {
        const Image& keeper = *keepers.front().image;
        const Trend held = evidence.trend_of(evidence.series_of(keeper, {Metric::Descriptors}), 4);
        forecasts.push_back(
            forecast(descriptor_limit(evidence.capture(), keeper.id, end), end, held.slowest, held.fastest));
    }
    for (const auto& each : forecasts) {
        finding.forecast = sooner(finding.forecast, each);
    }
    for (const auto& each : std::span(forecasts).subspan(1)) {
        if (each && each->limit.kind != finding.forecast->limit.kind) {
            finding.evidence.push_back(describe(*each));
        }
    }
    findings.push_back(std::move(finding));
}

}  // namespace memtide::analysis
