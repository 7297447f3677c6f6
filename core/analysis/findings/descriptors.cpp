#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/detectors.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

constexpr double fewest_descriptors = 16;

/// Each kept segment or child can bring a few descriptors along.
bool is_explained(const Image& image, const Trend& trend, const Findings& findings) {
    return std::ranges::any_of(findings, [&](const Finding& other) {
        const double most = 3 * other.count_rates.per_second.value_or(0);
        return other.kind == FindingKind::SharedMemory
                   ? std::ranges::count(other.processes, image.pid) > 0 && trend.rate <= most
                   : other.kind == FindingKind::Orphans && trend.rate <= 2 * most;
    });
}

}  // namespace

std::string describe_gains(const Evidence& evidence, const Image& image, ListingKind kind) {
    const Listing before = evidence.capture().listing_at(image.id, kind, evidence.range().from);
    Listing after = evidence.capture().listing_at(image.id, kind, evidence.range().to);
    for (ListingEntry& entry : after.entries) {
        const auto earlier = std::ranges::find(before.entries, entry.name, &ListingEntry::name);
        entry.amount -= earlier != before.entries.end() ? earlier->amount : 0;
    }
    std::ranges::stable_sort(after.entries, std::greater{}, &ListingEntry::amount);
    std::string text;
    for (const ListingEntry& entry : after.entries) {
        if (entry.amount > after.entries.front().amount / 8 && entry.amount > 0) {
            text +=
                fmt::format("{}{} × {}", text.empty() ? "" : ", ", format_count(entry.amount), elide(entry.name, 80));
        }
    }
    return text;
}

void find_descriptors(const Evidence& evidence, Findings& findings) {
    const Time end = evidence.range().to;
    std::vector<Grower> growers;
    std::optional<Finding> worst;
    for (const Image* image : evidence.images()) {
        const Series curve = evidence.series_of(*image, {Metric::Descriptors});
        const Trend trend = find_trend(curve, fewest_descriptors);
        if (!trend.grows() || trend.range.to < end - evidence.range().length() / 2 ||
            is_explained(*image, trend, findings)) {
            continue;
        }
        growers.push_back({image, trend.growth});
        // The limit is each process's own, so rates are not added up.
        if (!worst || trend.rate > worst->count_rates.per_second) {
            worst = evidence.climb_of(FindingKind::Descriptors, trend, curve, "open in " + evidence.name(*image));
            worst->forecast = forecast(descriptor_limit(evidence.capture(), image->id, end), end, trend.slowest,
                                       trend.fastest, largest_fall(curve));
            if (const std::string targets = describe_gains(evidence, *image, ListingKind::Descriptors);
                !targets.empty()) {
                worst->evidence.push_back("The new ones: " + targets + ".");
            }
        }
    }
    if (worst) {
        std::ranges::stable_sort(growers, std::greater{}, &Grower::growth);
        worst->processes = pids_of(growers);
        worst->cause =
            fmt::format("Files, sockets or pipes are opened and never closed, in {}.", evidence.who(growers));
        worst->advice =
            "Close each one when done with it (in Python, open it in a 'with' block), or open one and reuse it. "
            "Raising 'ulimit -n' only puts the failure off.";
        findings.push_back(std::move(*worst));
    }
}

}  // namespace memtide::analysis
