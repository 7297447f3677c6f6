#include <algorithm>

#include "analysis/detectors/detectors.hpp"
#include "analysis/queries/history.hpp"

// Garbage that is freed now and then leaves the floor flat, so it is no leak. Garbage that never is comes as one, and
// attribution tells it apart.

namespace memtide::analysis {
namespace {

constexpr double least_release = 16 * mib;

/// Those of the site of which the garbage holds most, with the heaviest first. Empty if it has too few samples.
std::vector<StackId> stacks_of_largest_site(const DetectorContext& context, const Holder& garbage) {
    const auto& stacks = context.stacks();
    const auto is_known = [&](const HolderLink& link) {
        return link.stack.value > 0 && link.stack.value < std::ssize(stacks);
    };
    if (garbage.links.empty() || !std::ranges::all_of(garbage.links, is_known)) {
        return {};
    }
    const auto weight = [&](const HolderLink& link) {
        return stacks[index_of(link.stack)].importing ? Bytes{} : link.bytes;
    };
    std::vector chosen{std::ranges::max(garbage.links, {}, weight).stack};
    if (stacks[index_of(chosen.front())].importing) {
        return {};
    }
    for (std::size_t stack = 1; stack < stacks.size(); ++stack) {
        if (stacks[stack].site == stacks[index_of(chosen.front())].site && stack != index_of(chosen.front())) {
            chosen.push_back({static_cast<std::int32_t>(stack)});
        }
    }
    return links_to(garbage, chosen).samples > 1 ? chosen : std::vector<StackId>{};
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

std::optional<CollectedGarbage> judge_garbage(const DetectorContext& context, const Holder& garbage,
                                              const Image& image) {
    std::vector<Time> times;
    for (const FullCollection& collection : context.capture().full_collections()) {
        if (collection.image == image.id && collection.time >= context.range().from) {
            times.push_back(collection.time);
        }
    }
    const std::array groups{stacks_of_largest_site(context, garbage)};
    if (times.size() < 2 || groups[0].empty()) {
        return std::nullopt;
    }
    // The range ends at the foot of a tooth, and so may leave out the collection that made it.
    const TimeRange range{context.range().from, context.range().to + std::chrono::seconds(1)};
    std::erase_if(times, [&](Time time) { return time > range.to; });
    const Series curve = live_histories(context.scope(), {&image, 1}, groups, range).front();
    const std::vector<double> falls = curve.size() > 1 ? falls_at(curve, times) : std::vector<double>{};
    // Beside a large job, a little garbage is how Python is meant to work.
    if (falls.size() < 2 ||
        falls[falls.size() / 2] < static_cast<double>(image.peak_rss.value_or(Bytes{}).count) / 10) {
        return std::nullopt;
    }
    const Bytes bytes{static_cast<std::int64_t>(falls.back())};
    const BlamedSite site = context.site_of(groups[0].front());
    return CollectedGarbage{{.kind = FindingKind::UncollectedCycles,
                             .confidence = falls.size() > 2 ? Confidence::High : Confidence::Medium,
                             .cause = KeptBlocks{.sites = {{site, bytes}},
                                                 .releases = static_cast<int>(falls.size()),
                                                 .garbage = Garbage{garbage.item_type}},
                             .range = context.range(),
                             .processes = {{image.pid, context.name(image), bytes}},
                             .site = site,
                             .bytes = bytes},
                            groups[0]};
}

}  // namespace

std::optional<CollectedGarbage> find_collected_garbage(const DetectorContext& context) {
    for (const Holder& holder : context.capture().holders()) {
        const auto image = std::ranges::find(context.images(), holder.image, &Image::id);
        // Workers that all do the same are one finding.
        if (auto found = holder.is_garbage() && image != context.images().end()
                             ? judge_garbage(context, holder, **image)
                             : std::nullopt) {
            return found;
        }
    }
    return std::nullopt;
}

}  // namespace memtide::analysis
