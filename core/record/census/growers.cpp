#include "record/census/growers.hpp"

#include <algorithm>
#include <cmath>

#include "record/census/owner.hpp"
#include "record/census/weighing.hpp"

namespace memtide::record {
namespace {

using Candidate = ObjectMap::Candidate;
using Place = ObjectMap::Place;

constexpr std::size_t most_growers = 32;
constexpr std::size_t most_holders = 300;
/// Up to so many of one family are better told by name.
constexpr int few = 8;

/// With a wildcard wherever they go through different items.
Path common_path(const ObjectMap& map, ObjectMap::Index first, std::span<const Candidate> members) {
    Path path = map.path_to(first);
    for (const Candidate& member : members) {
        const Path other = map.path_to(member.node);
        for (std::size_t step = 0; step < std::min(path.steps.size(), other.steps.size()); ++step) {
            if (path.steps[step] != other.steps[step]) {
                path.wildcards.insert(step);
            }
        }
    }
    return path;
}

}  // namespace

std::vector<ObjectMap::Index> Growers::Grower::nodes() const {
    std::vector<ObjectMap::Index> found;
    std::ranges::transform(members, std::back_inserter(found), &Candidate::node);
    std::erase(found, ObjectMap::none);
    return found;
}

std::vector<Candidate> Growers::members_of(Objects& objects, const Grower& grower) const {
    std::vector<Candidate> members;
    std::ranges::copy_if(map_of(grower.reach).candidates(), std::back_inserter(members), [&](const Candidate& each) {
        if (grower.key != grower.glance.family || each.pattern != grower.pattern) {
            return each.path == grower.key || each.address == grower.address;
        }
        const std::uint64_t family = glance_at(objects, each).family;
        return family == 0 || family == grower.key;
    });
    return members;
}

void Growers::find_again(Look& look) {
    for (Grower& grower : growers_) {
        if (grower.reach != look.request.reach) {
            continue;
        }
        std::vector<Candidate> members = members_of(look.objects, grower);
        if (grower.path.wildcards.empty() || std::ranges::count(members, grower.pattern, &Candidate::pattern) > 0) {
            grower.members = std::move(members);
            continue;
        }
        // The walk came another way, as it does while a coroutine is suspended. Their sum has not fallen.
        for (Candidate& member : grower.members) {
            member.node = ObjectMap::none;
        }
    }
}

/// What grows inside a grower is one of its items, and a member of a family is counted there.
bool Growers::is_covered(const Grower& newcomer) const {
    return std::ranges::any_of(growers_, [&](const Grower& grower) {
        return grower.key == newcomer.key || grower.address == newcomer.address ||
               (!grower.path.wildcards.empty() &&
                std::ranges::count(grower.members, newcomer.address, &Candidate::address) > 0) ||
               (grower.length > grower.first.length &&
                map_of(grower.reach).place_of(newcomer.address, grower.nodes()) == Place::Beneath);
    });
}

/// Many small lists of metrics must not crowd out the one that matters.
bool Growers::make_room(double bytes) {
    if (growers_.size() < most_growers) {
        return true;
    }
    const auto lightest = std::ranges::min_element(growers_, {}, &Grower::bytes);
    if (bytes < 2 * lightest->bytes()) {
        return false;
    }
    growers_.erase(lightest);
    return true;
}

void Growers::add(Grower grower) {
    if (!is_covered(grower) && (ids_.size() < most_holders || ids_.contains(grower.key) || grower.bytes() > mib) &&
        make_room(grower.bytes())) {
        growers_.push_back(std::move(grower));
    }
}

void Growers::admit(Look& look, const RiserGroup& group) {
    const std::uint64_t family = group.glance.family;
    if (std::ranges::count(growers_, family, &Grower::key) > 0) {
        return;
    }
    const Watchlist& watchlist = watchlists_.at(look.request.reach);
    const auto alone = [&](const Watchlist::Riser& riser) {
        return Grower{.key = riser.candidate.path,
                      .pattern = riser.candidate.pattern,
                      .glance = group.glance,
                      .path = watchlist.map().path_to(riser.candidate.node),
                      .reach = look.request.reach,
                      .members = {riser.candidate},
                      .address = riser.candidate.address,
                      .is_users = riser.candidate.is_users,
                      .is_depth = riser.candidate.is_depth,
                      .first = {{}, riser.since, static_cast<std::int64_t>(riser.length_then)},
                      .length = static_cast<std::int64_t>(riser.length_now),
                      .changed = look.request.time};
    };
    const auto is_sibling = [&](const Grower& each) {
        return each.glance.family == family &&
               std::ranges::count(group.members, each.key,
                                  [](const Watchlist::Riser& riser) { return riser.candidate.path; }) == 0;
    };
    if (std::ssize(group.members) + std::ranges::count_if(growers_, is_sibling) <= few &&
        group.members.front().candidate.weight <= 1) {
        for (const Watchlist::Riser& riser : group.members) {
            add(alone(riser));
        }
        return;
    }
    Grower all = alone(group.members.front());
    all.key = family;
    all.members = members_of(look.objects, all);
    all.path = common_path(watchlist.map(), group.members.front().candidate.node, all.members);
    double length = 0;
    for (const Candidate& member : all.members) {
        length += static_cast<double>(member.length) * (all.path.wildcards.empty() ? 1 : member.weight);
    }
    all.first = {{}, watchlist.walked(), std::llround(length)};
    all.length = std::max(all.length, all.first.length);
    std::erase_if(growers_, [&](const Grower& each) { return each.glance.family == family; });
    add(std::move(all));
}

std::optional<Growers::Reading> Growers::read(Look& look, const Grower& grower) {
    Objects& objects = look.objects;
    const auto destination = record::follow(objects, look.roots, grower.path);
    const Type* own_type = destination ? objects.type_of(destination->object) : nullptr;
    const auto own = own_type != nullptr ? measure(objects, destination->object, *own_type) : std::nullopt;
    if (!own || grower.is_depth != is_measured_by_depth(objects, destination->object, *own_type) ||
        (grower.members.empty() && !grower.path.wildcards.empty())) {
        return std::nullopt;
    }
    if (grower.path.wildcards.empty()) {
        return Reading{*destination, static_cast<std::int64_t>(*own)};
    }
    double sum = 0;
    for (const Candidate& member : grower.members) {
        // Of those that have moved, the one that was reached has to speak for all.
        const Type* type = member.is_replaced ? nullptr : objects.type_of(member.address);
        const auto length =
            type != nullptr && type->address == member.type ? measure(objects, member.address, *type) : own;
        sum += static_cast<double>(length.value_or(0)) * member.weight;
    }
    return Reading{*destination, std::llround(std::min(sum, 0x1p50))};
}

std::vector<std::optional<Growers::Reading>> Growers::read_all(Look& look) const {
    look.objects.heap.forget();
    std::vector<std::optional<Reading>> readings;
    std::ranges::transform(growers_, std::back_inserter(readings),
                           [&](const Grower& each) { return read(look, each); });
    return readings;
}

bool Growers::follow(Look& look) {
    const auto first_pass = read_all(look);
    const auto second_pass = read_all(look);
    const Time now = look.request.clock.now();
    bool wants_blocks = false;
    for (std::size_t index = 0; index < growers_.size(); ++index) {
        Grower& grower = growers_[index];
        const auto& first = first_pass[index];
        const auto& reading = second_pass[index];
        if (!first || !reading || std::abs(reading->length - first->length) > 2 + first->length / 4) {
            continue;
        }
        grower.address = reading->destination.object;
        const bool changed = std::exchange(grower.length, reading->length) != reading->length;
        grower.changed = changed ? now : grower.changed;
        const bool was_reported = static_cast<bool>(grower.id);
        if (grower.length > grower.weighed_at + grower.weighed_at / 3) {
            look.request.blocks ? weigh(look, grower) : void(wants_blocks = true);
        }
        if (grower.id && (changed || !was_reported)) {
            look.found.emplace_back(HolderLength{grower.id, now, grower.length});
        }
    }
    std::erase_if(growers_, [&](const Grower& grower) {
        return now - grower.changed > std::max<Time>(std::chrono::seconds(5), 2 * (grower.changed - grower.first.time));
    });
    return wants_blocks;
}

void Growers::weigh(Look& look, Grower& grower) {
    // It may have moved while others were weighed.
    look.objects.heap.forget();
    const auto reading = read(look, grower);
    if (!reading) {
        return;
    }
    const Destination& destination = reading->destination;
    const bool is_users = grower.is_users || destination.root.is_users();
    const bool many = !grower.path.wildcards.empty();
    Holder holder{.image = look.image,
                  .kind = destination.root.code != 0 ? HolderKind::Local : HolderKind::Global,
                  .module = look.roots.module_name_of(destination.root),
                  .function = look.roots.function_name_of(destination.root),
                  .expression = destination.expression,
                  .type = destination.type,
                  .traits = (many ? StandsForMany : 0U) | (is_users ? 0U : BelongsToLibrary)};
    describe_owner(look.objects, destination, holder);
    holder.capacity = many ? std::nullopt : holder.capacity;
    std::vector<Address> alike{destination.object};
    for (const Candidate& member : grower.members) {
        if (many && member.address != destination.object) {
            alike.push_back(member.address);
        }
    }
    Weighing weighing(look.objects, look.blocks(), [&, nodes = grower.nodes()](Address object) {
        return object == destination.object ||
               (!nodes.empty() && map_of(grower.reach).place_of(object, nodes) == Place::Elsewhere);
    });
    if (!weigh_holder(look.objects, weighing, alike, static_cast<double>(grower.length), holder)) {
        return;
    }
    // What is freed as it is weighed comes out too light, and must not replace an earlier weight.
    if (grower.id) {
        look.objects.heap.forget();
        if (const auto after = read(look, grower); !after || after->length < reading->length / 2) {
            return;
        }
    }
    grower.weighed_at = grower.length;
    HolderId& id = ids_[grower.key];
    holder.id = id = id ? id : HolderId{++look.last_id.value};
    look.found.emplace_back(std::move(holder));
    if (!std::exchange(grower.id, id)) {
        look.found.emplace_back(HolderLength{id, grower.first.time, grower.first.length});
    }
}

}  // namespace memtide::record
