#include "analysis/attribution/leak_groups.hpp"

#include <algorithm>
#include <set>

#include "model/component.hpp"

namespace memtide::analysis {
namespace {

bool share_a_process(std::span<const GrownImage> one, std::span<const GrownImage> other) {
    return one.empty() || other.empty() || std::ranges::any_of(one, [&](const GrownImage& each) {
               return std::ranges::count(other, each.image, &GrownImage::image) > 0;
           });
}

bool is_of_torch(const BlamedSite& site) {
    return site.domain == Domain::Gpu || runs_in(site.frames, "libtorch") || runs_in(site.frames, "libc10");
}

/// The census follows Python's objects, arrays and tensors. What else a holder keeps, it cannot see.
bool is_beyond_the_census(const BlamedSite& site) {
    return site.domain != Domain::Python && !is_of_torch(site) && !runs_in(site.frames, "_multiarray_umath");
}

/// The package whose Python code made the request, or else the native library that did.
std::string maker_of(const BlamedSite& site) {
    const auto python = std::ranges::find(site.frames, Language::Python, &Frame::language);
    const std::string package = python != site.frames.end() ? component_of(*python) : "";
    return package.empty() && site.native ? component_of(*site.native) : package;
}

/// As a constructor's lines do within the line that calls it.
bool runs_within(const BlamedSite& inner, const BlamedSite& outer) {
    return inner.place != outer.place && std::ranges::count(inner.frames, outer.place) > 0;
}

/// Whether a part from which no sample was reached belongs to the group all the same.
bool goes_with(const LeakGroup& group, const LeakPart& part) {
    return share_a_process(group.images(), part.images) &&
           std::ranges::any_of(group.parts, [&](const LeakPart& member) {
               const BlamedSite& known = member.blamed;
               const bool same_function =
                   known.place.function == part.blamed.place.function && known.place.file == part.blamed.place.file;
               const bool same_maker = maker_of(known) == maker_of(part.blamed);
               if (!group.holder || !group.holder->proven) {
                   return (same_maker && (same_function || !maker_of(known).empty())) ||
                          runs_within(known, part.blamed) || runs_within(part.blamed, known) ||
                          (is_of_torch(known) && is_of_torch(part.blamed));
               }
               const Holder& holder = group.holder->row.holder;
               return ((holder.traits & HasGraph) != 0 && is_of_torch(part.blamed)) ||
                      (has_opaque_items(holder) && is_beyond_the_census(part.blamed) && (same_maker || same_function));
           });
}

/// One call path has a stack for each GPU, and the census may have got to only some of the ranks.
std::set<StackId> stacks_reached_by(const DetectorContext& context, const Holder& holder) {
    std::set<StackId> reached;
    const std::vector<store::StackInfo>& stacks = context.stacks();
    for (const HolderLink& link : holder.links) {
        if (!reached.insert(link.stack).second || index_of(link.stack) >= stacks.size() ||
            stacks[index_of(link.stack)].domain != Domain::Gpu) {
            continue;
        }
        const std::vector<FrameId> path = context.capture().stack_frames(link.stack);
        for (std::size_t index = 1; index < stacks.size(); ++index) {
            const StackId other{static_cast<std::int32_t>(index)};
            if (stacks[index].domain == Domain::Gpu && stacks[index].site == stacks[index_of(link.stack)].site &&
                context.capture().stack_frames(other) == path) {
                reached.insert(other);
            }
        }
    }
    return reached;
}

/// Splits off the stacks of each part that the holder reaches. A site's small stacks have too few samples to be
/// reached one by one, so they go where its large ones do.
std::vector<LeakPart> take_held(const DetectorContext& context, const Holder& holder, std::vector<LeakPart>& parts) {
    const std::set<StackId> linked = stacks_reached_by(context, holder);
    std::vector<LeakPart> taken;
    for (LeakPart& part : parts) {
        LeakPart held{.site = part.site, .images = part.images};
        const bool any =
            std::ranges::any_of(part.stacks, [&](const StackShare& each) { return linked.contains(each.stack); });
        std::erase_if(part.stacks, [&, least = std::max(least_growth, part.bytes() / 10)](const StackShare& each) {
            const bool is_held = any && (linked.contains(each.stack) || each.bytes < least);
            held.stacks.insert(held.stacks.end(), is_held ? 1 : 0, each);
            return is_held;
        });
        if (!held.stacks.empty()) {
            held.blamed = context.site_of(held.stacks.front().stack);
            part.blamed = part.stacks.empty() ? BlamedSite{} : context.site_of(part.stacks.front().stack);
            taken.push_back(std::move(held));
        }
    }
    std::erase_if(parts, [](const LeakPart& part) { return part.stacks.empty(); });
    return taken;
}

/// Two censuses can come to one container by different ways. They then agree on its last name and on its blocks.
bool is_within(const Holder& inner, const LeakGroup& group) {
    const Holder& outer = group.holder->row.holder;
    const std::size_t dot = outer.expression.rfind('.');
    return inner.path() == outer.path() || inner.path().starts_with(outer.path() + "[") ||
           (dot != std::string::npos && inner.image == outer.image &&
            inner.expression.find(outer.expression.substr(dot) + "[") != std::string::npos &&
            links_to(inner, group.as_held().stacks).samples > 1);
}

void join(LeakGroup& group, LeakPart part) {
    if (const auto same = std::ranges::find(group.parts, part.site, &LeakPart::site); same != group.parts.end()) {
        same->blamed = part.stacks.front().bytes > same->stacks.front().bytes ? part.blamed : same->blamed;
        same->stacks.insert(same->stacks.end(), part.stacks.begin(), part.stacks.end());
        std::ranges::stable_sort(same->stacks, std::greater{}, &StackShare::bytes);
    } else {
        group.parts.push_back(std::move(part));
    }
    std::ranges::stable_sort(group.parts, std::greater{}, &LeakPart::bytes);
}

/// One thing that is kept is often made on several lines, so a group is taken for part of a larger one if it is
/// small beside that, or has the same holder. Garbage counts as one holder.
void absorb_groups(const DetectorContext& context, const GrownContainers& containers, std::vector<LeakGroup>& groups) {
    const auto is_garbage = [&](const LeakGroup& group) {
        return !group.holder && containers.garbage_of(group.as_held(), group.bytes(), context.range().from);
    };
    std::ranges::stable_sort(groups, std::greater{}, &LeakGroup::bytes);
    for (std::size_t index = groups.size(); index-- > 1;) {
        LeakGroup& small = groups[index];
        const auto host = std::find_if(
            groups.begin(), groups.begin() + static_cast<std::ptrdiff_t>(index), [&](const LeakGroup& large) {
                // Hiding one leak must not hide the next, and a holder of its own sets a leak apart.
                const bool is_apart =
                    context.is_hidden(large.parts.front().blamed) != context.is_hidden(small.parts.front().blamed) ||
                    !share_a_process(large.images(), small.images());
                if (!is_apart && small.holder && large.holder && is_within(small.holder->row.holder, large)) {
                    return true;
                }
                if (!is_apart && is_garbage(small) && is_garbage(large)) {
                    return true;
                }
                const bool stands_alone = is_apart || (small.holder && small.holder->proven);
                return small.bytes() < (stands_alone ? least_growth : std::max(least_growth, large.bytes() / 10));
            });
        if (&*host != &small) {
            if (host->holder && small.holder && host->holder->row.holder.id == small.holder->row.holder.id) {
                host->holder->proven = host->holder->proven || small.holder->proven;
            }
            for (LeakPart& part : small.parts) {
                join(*host, std::move(part));
            }
            groups.erase(groups.begin() + static_cast<std::ptrdiff_t>(index));
        }
    }
}

}  // namespace

double LeakPart::bytes() const {
    double sum = 0;
    for (const StackShare& stack : stacks) {
        sum += stack.bytes;
    }
    return sum;
}

double LeakGroup::bytes() const {
    double sum = 0;
    for (const LeakPart& part : parts) {
        sum += part.bytes();
    }
    return sum;
}

double LeakGroup::rate() const {
    double sum = 0;
    for (const LeakPart& part : parts) {
        sum += part.rate();
    }
    return sum;
}

std::vector<GrownImage> LeakGroup::images() const {
    return parts.front().images;
}

HeldGrowth LeakGroup::as_held() const {
    HeldGrowth growth{.kind = parts.front().blamed.domain == Domain::Gpu ? FindingKind::Gpu : FindingKind::Leak,
                      .frames = parts.front().blamed.frames};
    for (const LeakPart& part : parts) {
        std::ranges::transform(part.stacks, std::back_inserter(growth.stacks), &StackShare::stack);
    }
    for (const GrownImage& each : images()) {
        growth.pids.push_back(each.image->pid);
    }
    growth.rate = rate() / static_cast<double>(std::max<std::size_t>(growth.pids.size(), 1));
    return growth;
}

std::vector<LeakGroup> group_leaks(const DetectorContext& context, std::span<const JudgedSite* const> sites,
                                   const GrownContainers& containers) {
    const GrowthByImage by_image(context, context.range(), sites);
    std::vector<LeakPart> parts;
    for (const JudgedSite* site : sites) {
        parts.push_back({site, site->stacks, context.site_of(site->stacks.front().stack), by_image.of(site->stacks)});
    }
    std::vector<LeakGroup> groups;
    std::vector<LeakPart> unreached;
    while (!parts.empty()) {
        std::ranges::stable_sort(parts, std::greater{}, &LeakPart::bytes);
        LeakGroup group{.holder = containers.holder_of(LeakGroup{{parts.front()}}.as_held())};
        if (group.holder && group.holder->proven) {
            group.parts = take_held(context, group.holder->row.holder, parts);
        }
        if (group.parts.empty()) {
            unreached.push_back(std::move(parts.front()));
            parts.erase(parts.begin());
        } else {
            groups.push_back(std::move(group));
        }
    }
    for (LeakPart& part : unreached) {
        const auto group = std::ranges::find_if(groups, [&](const LeakGroup& each) {
            return context.is_hidden(each.parts.front().blamed) == context.is_hidden(part.blamed) &&
                   goes_with(each, part);
        });
        join(group != groups.end() ? *group : groups.emplace_back(), std::move(part));
    }
    for (LeakGroup& group : groups) {
        group.holder = group.holder ? group.holder : containers.holder_of(group.as_held());
    }
    absorb_groups(context, containers, groups);
    for (LeakGroup& group : groups) {
        group.holder = group.holder ? group.holder : containers.holder_of(group.as_held());
    }
    return groups;
}

GrowthByImage::GrowthByImage(const DetectorContext& context, TimeRange range,
                             std::span<const JudgedSite* const> sites) {
    for (const Image* image : sites.empty() ? std::vector<const Image*>{} : context.images()) {
        const auto before = context.capture().live_at(range.from, {image, 1});
        const auto after = context.capture().live_at(range.to, {image, 1});
        auto& gains = gains_.emplace_back(image, std::map<StackId, double>{}).second;
        for (const JudgedSite* site : sites) {
            for (const StackShare& share : site->stacks) {
                if (const std::int64_t gain =
                        after[index_of(share.stack)].bytes - before[index_of(share.stack)].bytes) {
                    gains[share.stack] = static_cast<double>(gain);
                }
            }
        }
    }
}

std::vector<GrownImage> GrowthByImage::of(std::span<const StackShare> stacks) const {
    std::vector<GrownImage> grown;
    for (const auto& [image, gains] : gains_) {
        GrownImage& each = grown.emplace_back(GrownImage{image});
        for (const StackShare& share : stacks) {
            const auto gain = gains.find(share.stack);
            each.growth += gain != gains.end() ? gain->second : 0;
        }
    }
    std::ranges::stable_sort(grown, std::greater{}, &GrownImage::growth);
    const double least = grown.empty() ? 0 : std::max(0.0, grown.front().growth / 8);
    std::erase_if(grown, [&](const GrownImage& each) { return each.growth <= least; });
    return grown;
}

}  // namespace memtide::analysis
