#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/detectors.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

constexpr double fewest_descriptors = 16;

/// Largest first.
std::vector<ListingEntry> gains_of(const Evidence& evidence, const Image& image, ListingKind kind) {
    const Listing before = evidence.capture().listing_at(image.id, kind, evidence.range().from);
    Listing after = evidence.capture().listing_at(image.id, kind, evidence.range().to);
    for (ListingEntry& entry : after.entries) {
        const auto earlier = std::ranges::find(before.entries, entry.name, &ListingEntry::name);
        entry.amount -= earlier != before.entries.end() ? earlier->amount : 0;
    }
    std::erase_if(after.entries, [](const ListingEntry& entry) { return entry.amount <= 0; });
    std::ranges::stable_sort(after.entries, std::greater{}, &ListingEntry::amount);
    return after.entries;
}

/// The part of the new descriptors that does not just come with kept segments or children.
double own_share(const Evidence& evidence, const Image& image, const Trend& trend, const Findings& findings) {
    constexpr double most_per_child = 6;
    double share = 1;
    for (const Finding& other : findings) {
        const double rate = other.count_rates.per_second.value_or(0);
        if (other.kind == FindingKind::Orphans && trend.rate <= most_per_child * rate) {
            return 0;
        }
        if (other.kind == FindingKind::SharedMemory && std::ranges::count(other.processes, image.pid) > 0) {
            double all = 0;
            double named = 0;
            for (const ListingEntry& entry : gains_of(evidence, image, ListingKind::Descriptors)) {
                all += static_cast<double>(entry.amount);
                named += entry.name.starts_with("/memfd:") || entry.name.starts_with("/dev/shm/")
                             ? static_cast<double>(entry.amount)
                             : 0;
            }
            // On another tmpfs they cannot be told by name.
            share = 1 - (named > 0 ? named / all : rate / trend.rate);
        }
    }
    return share;
}

}  // namespace

std::string describe_gains(const Evidence& evidence, const Image& image, ListingKind kind) {
    const std::vector<ListingEntry> gains = gains_of(evidence, image, kind);
    std::string text;
    for (const ListingEntry& entry : gains) {
        if (entry.amount > gains.front().amount / 8) {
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
        const Trend whole = evidence.trend_of(curve, fewest_descriptors);
        const double share = whole.grows() ? own_share(evidence, *image, whole, findings) : 0;
        if (share < 0.2 || share * whole.growth < fewest_descriptors ||
            whole.range.to < end - evidence.range().length() / 2) {
            continue;
        }
        const Trend trend = at_rate(whole, share * whole.rate);
        growers.push_back({image, trend.growth});
        // The limit is each process's own, so rates are not added up.
        if (!worst || trend.rate > worst->count_rates.per_second) {
            worst = evidence.climb_of(FindingKind::Descriptors, trend, curve, "open in " + evidence.name(*image));
            worst->forecast = forecast(descriptor_limit(evidence.capture(), image->id, end), end, whole.slowest,
                                       whole.fastest, largest_fall(curve));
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
