#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "analysis/findings/detectors.hpp"
#include "analysis/sites.hpp"
#include "model/quantities.hpp"

namespace memtide::analysis {
namespace {

constexpr std::string_view try_jemalloc = "preload jemalloc (LD_PRELOAD=libjemalloc.so.2)";

std::string advice_for_replacement(const std::string& allocator) {
    if (allocator == "jemalloc") {
        return "Set MALLOC_CONF=dirty_decay_ms:0,muzzy_decay_ms:0, so that freed pages go back at once.";
    }
    if (allocator == "tcmalloc") {
        return "Set TCMALLOC_AGGRESSIVE_DECOMMIT=1, so that freed pages go back at once.";
    }
    if (allocator == "mimalloc") {
        return "Set MIMALLOC_PURGE_DELAY=0 (before version 2.1: MIMALLOC_PAGE_RESET=1 and MIMALLOC_RESET_DELAY=0), so "
               "that freed pages go back at once.";
    }
    return fmt::format("Run without {}, or {}.", allocator, try_jemalloc);
}

/// Holes are left by the blocks that come and go most.
void advise_for_glibc(const Evidence& evidence, std::optional<Pid> pid, Finding& finding) {
    const Scope process(evidence.capture(), pid ? std::vector{*pid} : std::vector<Pid>{});
    const SiteTable table = top_sites(process, {.range = finding.range, .sort_by = SortBy::Allocated, .top = 5});
    std::int64_t smallest = 128 * kib;
    for (const Site& site : table.sites) {
        const std::int64_t average =
            site.sizes.allocated.count / std::max<std::int64_t>(site.sizes.allocated_blocks, 1);
        if (2 * site.sizes.allocated.count >= finding.bytes->count && average >= 16 * kib) {
            smallest = std::min(smallest, average);
            finding.evidence.push_back(fmt::format(
                "{} went through {} in blocks of {} on average.", describe(BlamedSite{site.place}),
                size_of(static_cast<double>(site.sizes.allocated.count)), size_of(static_cast<double>(average))));
        }
    }
    finding.advice = fmt::format(
        "Set MALLOC_MMAP_THRESHOLD_={}, so that such blocks go back when freed; or {}; or call malloc_trim(0) now and "
        "then. "
        "Holes stay because small blocks that are kept lie between them: copy what you keep out of a large buffer "
        "rather than shrink that in place.",
        std::bit_floor(static_cast<std::uint64_t>(smallest) * 3 / 4), try_jemalloc);
}

/// At the end of the range, where the very last reading may be of a burst that uses it all.
Bytes free_between_bursts(const Evidence& evidence, TimeRange range) {
    const Series curve = evidence.ledger({Metric::AllocatorFree});
    const Points late = points_in(curve, {range.to - range.length() / 5, range.to});
    return {late.empty() ? point_at(curve, range.to).value_or(Point{}).value
                         : std::ranges::max(late, {}, &Point::value).value};
}

}  // namespace

void find_retention(const Evidence& evidence, const Trend& retained, Findings& findings) {
    Finding finding = evidence.growth_of(FindingKind::AllocatorRetention, retained, evidence.footprint());
    auto growers = evidence.growers({Metric::AllocatorFree});
    if (growers.empty()) {
        // Each burst uses the free memory up for a moment, so its floor need not rise.
        growers = evidence.growers({Metric::AllocatorFree, Metric::NativeHeap, Metric::PythonObjects});
    }
    const auto holds_most = [&](Metric part) { return floor_slope(evidence.ledger({part})) > retained.rate / 2; };
    const Listing replacement =
        growers.empty() ? Listing{}
                        : evidence.capture().listing_at(growers.front().image->id, ListingKind::Allocator, Time::max());
    finding.processes = pids_of(growers);
    finding.evidence.push_back(
        fmt::format("{} is now freed but resident; live blocks, known to within {}, do not explain the growth.",
                    format_bytes(free_between_bursts(evidence, retained.range)), size_of(evidence.sites().error)));
    if (growers.size() > 1) {
        finding.evidence.push_back("By process: " + evidence.list(growers) + ".");
    }
    std::string keeper = "glibc's malloc";
    if (holds_most(Metric::FreeInPython)) {
        keeper = "CPython's allocator of small objects";
        finding.advice =
            "A few survivors pin each of its pools. Set PYTHONMALLOC=malloc, so that the holes can be used for other "
            "sizes; "
            "or make the short-lived objects in a worker process.";
    } else if (!replacement.entries.empty()) {
        keeper = replacement.entries.front().name;
        finding.advice =
            advice_for_replacement(keeper) +
            " If that changes nothing, a few survivors pin each page: make what is short-lived in a worker process.";
    } else if (holds_most(Metric::FreeInThreadArenas)) {
        keeper = "glibc's malloc, in its arenas for threads,";
        // jemalloc is no cure here: it has arenas too, and an idle thread's never decays.
        finding.advice =
            "Set MALLOC_ARENA_MAX=1, so that the threads reuse what each other free; or call malloc_trim(0) now and "
            "then.";
    } else {
        advise_for_glibc(evidence, growers.empty() ? std::nullopt : std::optional(growers.front().image->pid), finding);
    }
    finding.cause =
        fmt::format("This is no leak: {} keeps memory that {} has freed, and can neither reuse nor return it.", keeper,
                    evidence.who(growers));
    findings.push_back(std::move(finding));
}

}  // namespace memtide::analysis
