#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/detectors.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

void list_mappings_that_grew(const Evidence& evidence, const Image& image, Finding& finding) {
    constexpr std::size_t most_listed = 4;
    const Listing before = evidence.capture().listing_at(image.id, ListingKind::Mapping, finding.range.from);
    std::vector<std::pair<std::int64_t, ListingEntry>> gains;
    for (const ListingEntry& entry :
         evidence.capture().listing_at(image.id, ListingKind::Mapping, finding.range.to).entries) {
        std::int64_t gain = entry.amount;
        for (const ListingEntry& earlier : before.entries) {
            gain -= earlier.start < entry.end && entry.start < earlier.end ? earlier.amount : 0;
        }
        if (gain >= mib / 4) {
            gains.emplace_back(gain, entry);
        }
    }
    std::ranges::stable_sort(gains, std::greater{}, [](const auto& each) { return each.first; });
    for (const auto& [gain, entry] : std::span(gains).first(std::min(gains.size(), most_listed))) {
        finding.evidence.push_back(fmt::format("In pid {}, the mapping {:x}-{:x} ({}) grew by {}, to {} resident.",
                                               image.pid.value, entry.start, entry.end,
                                               entry.name.empty() ? "anonymous" : elide(entry.name, 80),
                                               format_bytes({gain}), format_bytes({entry.amount})));
    }
}

void find_outside_allocators(const Evidence& evidence, Findings& findings) {
    const Series curve = evidence.ledger({Metric::MappingsUnseen, Metric::StaticData, Metric::Unexplained});
    const Trend trend = evidence.trend_of(curve, least_growth);
    if (!trend.grows()) {
        return;
    }
    Finding finding = evidence.growth_of(FindingKind::Unexplained, trend, curve);
    const auto growers = evidence.growers({Metric::MappingsUnseen, Metric::StaticData, Metric::Unexplained});
    const auto holds_most = [&](Metric part) { return floor_slope(evidence.ledger({part})) > trend.rate / 2; };
    const std::string who = evidence.who(growers);
    finding.processes = pids_of(growers);
    if (holds_most(Metric::StaticData)) {
        finding.cause = fmt::format("A static array of the program or of a library is being filled, in {}.", who);
        finding.advice =
            "It stops at the array's size. 'nm --size-sort' on the program and its libraries shows the large ones.";
    } else if (!holds_most(Metric::MappingsUnseen)) {
        finding.cause = fmt::format("Memory grows where it cannot be inspected, in {}.", who);
        finding.advice =
            "If the process runs as another user, record as root. Otherwise compare two copies of /proc/PID/smaps.";
    } else if (!growers.empty() && !growers.front().image->probed) {
        finding.cause = fmt::format("Mappings outside glibc's and Python's allocators grow in {}.", who);
        finding.advice =
            "Record the job with 'memtide run' and stacks, which follows mmap and any replacement for malloc.";
    } else {
        finding.cause = fmt::format(
            "Mappings that no hook saw being made grow in {}: by a raw system call, or in an allocator built into a "
            "library. "
            "They are outside malloc, so this is not fragmentation.",
            who);
        finding.advice =
            "Switch the library's own pool to malloc if it has a setting (for Arrow, "
            "ARROW_DEFAULT_MEMORY_POOL=system), or find who maps "
            "these addresses with 'strace -f -k -e trace=mmap'.";
    }
    for (const Grower& grower : std::span(growers).first(std::min<std::size_t>(growers.size(), 2))) {
        list_mappings_that_grew(evidence, *grower.image, finding);
    }
    findings.push_back(std::move(finding));
}

}  // namespace

void find_unexplained(const Evidence& evidence, Findings& findings) {
    if (evidence.has_ledger()) {
        find_outside_allocators(evidence, findings);
    }
    if (std::ranges::any_of(findings, [](const Finding& other) {
            return other.is_growth() && other.kind != FindingKind::Gpu && other.bytes;
        })) {
        return;
    }
    // A footprint that climbs is never called stable, even if no one category does.
    const Series curve = evidence.has_ledger() ? add(evidence.ledger({Metric::Footprint}),
                                                     evidence.ledger({Metric::Files, Metric::Profiler}), -1)
                                               : evidence.footprint();
    const Trend trend = evidence.trend_of(curve, 2 * least_retention(evidence));
    if (!trend.grows()) {
        return;
    }
    Finding finding = evidence.growth_of(FindingKind::Unexplained, trend, curve);
    finding.confidence = Confidence::Low;
    finding.processes = pids_of(evidence.growers({evidence.has_ledger() ? Metric::Footprint : Metric::Pss}));
    finding.cause = evidence.has_ledger()
                        ? "The footprint grows, but no one category does so clearly."
                        : "The footprint grows, and this range has too few readings of the ledger to say why.";
    finding.advice = "Record for longer, with 'memtide run'.";
    findings.push_back(std::move(finding));
}

}  // namespace memtide::analysis
