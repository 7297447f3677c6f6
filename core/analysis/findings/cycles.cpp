#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/detectors.hpp"
#include "analysis/findings/keeper.hpp"
#include "analysis/history.hpp"
#include "model/quantities.hpp"

// Garbage that is freed now and then leaves the floor flat, so it is no leak. Garbage that never is comes as one, and
// name_keeper() tells it apart.

namespace memtide::analysis {
namespace {

constexpr double least_release = 16 * mib;

/// The site of which the garbage holds most.
std::vector<StackId> stacks_of_largest_site(const Evidence& evidence, const Holder& garbage, StackId& heaviest) {
    const auto stacks = evidence.capture().stacks();
    const auto is_known = [&](const HolderLink& link) {
        return link.stack.value > 0 && link.stack.value < std::ssize(stacks);
    };
    std::vector<StackId> chosen;
    if (garbage.links.empty() || !std::ranges::all_of(garbage.links, is_known)) {
        return chosen;
    }
    heaviest = std::ranges::max(garbage.links, {}, &HolderLink::bytes).stack;
    for (std::size_t stack = 1; stack < stacks.size(); ++stack) {
        if (stacks[stack].site == stacks[static_cast<std::size_t>(heaviest.value)].site) {
            chosen.push_back({static_cast<std::int32_t>(stack)});
        }
    }
    return chosen;
}

/// What the curve fell by around each time. A collection is noticed within two looks.
std::vector<double> falls_at(const Series& curve, std::span<const Time> times) {
    const Time reach = std::max<Time>(std::chrono::milliseconds(700), 2 * span_of(curve) / std::ssize(curve));
    std::vector<double> falls;
    for (const Time time : times) {
        falls.push_back(largest_fall(points_around(curve, {time - reach, time + reach / 4})));
    }
    std::erase_if(falls, [](double fall) { return fall < least_release; });
    std::ranges::sort(falls);
    return falls;
}

void judge(const Evidence& evidence, const Holder& garbage, const Image& image, Findings& findings) {
    std::vector<Time> times;
    for (const FullCollection& collection : evidence.capture().full_collections()) {
        if (collection.image == image.id && collection.time >= evidence.range().from &&
            collection.time <= evidence.range().to) {
            times.push_back(collection.time);
        }
    }
    StackId heaviest;
    const std::array groups{stacks_of_largest_site(evidence, garbage, heaviest)};
    if (times.size() < 2 || links_to(garbage, groups[0]).samples < 2) {
        return;
    }
    const Scope process(evidence.capture(), {image.pid});
    const Series curve = live_histories(process, groups, evidence.range()).front();
    const std::vector<double> falls = curve.size() > 1 ? falls_at(curve, times) : std::vector<double>{};
    const double usual = falls.empty() ? 0 : falls[falls.size() / 2];
    // Beside a large job, a little garbage is how Python is meant to work.
    if (falls.size() < 2 || usual < static_cast<double>(image.peak_rss.value_or(Bytes{}).count) / 10) {
        return;
    }
    Finding finding{.kind = FindingKind::UncollectedCycles,
                    .confidence = falls.size() > 2 ? Confidence::High : Confidence::Medium,
                    .headline = fmt::format("{}: {} waits for each full collection.",
                                            title_of(FindingKind::UncollectedCycles), size_of(usual)),
                    .range = evidence.range(),
                    .processes = {image.pid},
                    .site = blame(evidence.capture(), heaviest,
                                  evidence.capture().stacks()[static_cast<std::size_t>(heaviest.value)].domain),
                    .bytes = Bytes{static_cast<std::int64_t>(falls.back())}};
    explain_cycles(garbage, finding);
    finding.evidence.push_back(fmt::format("In {}, {} of {} full collections freed up to {} of it.",
                                           evidence.name(image), falls.size(), times.size(), size_of(falls.back())));
    findings.push_back(std::move(finding));
}

}  // namespace

void find_uncollected_cycles(const Evidence& evidence, Findings& findings) {
    for (const Holder& holder : evidence.capture().holders()) {
        const auto image = std::ranges::find(evidence.images(), holder.image, &Image::id);
        // Workers that all do the same are one finding.
        if (holder.is_garbage() && image != evidence.images().end() &&
            std::ranges::count(findings, FindingKind::UncollectedCycles, &Finding::kind) == 0) {
            judge(evidence, holder, **image, findings);
        }
    }
}

}  // namespace memtide::analysis
