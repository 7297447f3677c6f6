#include "record/census/tracked_holders.hpp"

#include <algorithm>
#include <cmath>

#include "pyheap/owner.hpp"
#include "pyheap/retained_size.hpp"

namespace memtide::record {

using namespace pyheap;

namespace {

using Candidate = ObjectMap::Candidate;
using Place = ObjectMap::Place;

constexpr std::size_t most_tracked = 32;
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

std::vector<ObjectMap::Index> TrackedHolders::Tracked::nodes() const {
    std::vector<ObjectMap::Index> found;
    std::ranges::transform(members, std::back_inserter(found), &Candidate::node);
    std::erase(found, ObjectMap::none);
    return found;
}

std::vector<Candidate> TrackedHolders::members_of(Objects& objects, const Tracked& tracked) const {
    std::vector<Candidate> members;
    std::ranges::copy_if(map_of(tracked.root_set).candidates(), std::back_inserter(members),
                         [&](const Candidate& each) {
                             if (tracked.key != tracked.estimate.family || each.pattern != tracked.pattern) {
                                 return each.path == tracked.key || each.address == tracked.address;
                             }
                             const std::uint64_t family = estimate_items(objects, each).family;
                             return family == 0 || family == tracked.key;
                         });
    return members;
}

void TrackedHolders::find_again(CensusPass& pass) {
    for (Tracked& tracked : tracked_) {
        if (tracked.root_set != pass.request.root_set()) {
            continue;
        }
        std::vector<Candidate> members = members_of(pass.objects, tracked);
        if (tracked.path.wildcards.empty() || std::ranges::count(members, tracked.pattern, &Candidate::pattern) > 0) {
            tracked.members = std::move(members);
            continue;
        }
        // The walk came another way, as it does while a coroutine is suspended. Their sum has not fallen.
        for (Candidate& member : tracked.members) {
            member.node = ObjectMap::none;
        }
    }
}

/// What grows inside a holder is one of its items, and a member of a family is counted there.
bool TrackedHolders::is_covered(const Tracked& newcomer) const {
    return std::ranges::any_of(tracked_, [&](const Tracked& tracked) {
        return tracked.key == newcomer.key || tracked.address == newcomer.address ||
               (!tracked.path.wildcards.empty() &&
                std::ranges::count(tracked.members, newcomer.address, &Candidate::address) > 0) ||
               (tracked.length > tracked.first.length &&
                map_of(tracked.root_set).place_of(newcomer.address, tracked.nodes()) == Place::Beneath);
    });
}

/// Many small lists of metrics must not crowd out the one that matters.
bool TrackedHolders::make_room(double bytes) {
    if (tracked_.size() < most_tracked) {
        return true;
    }
    const auto lightest = std::ranges::min_element(tracked_, {}, &Tracked::bytes);
    if (bytes < 2 * lightest->bytes()) {
        return false;
    }
    tracked_.erase(lightest);
    return true;
}

void TrackedHolders::add(Tracked tracked) {
    if (!is_covered(tracked) && (ids_.size() < most_holders || ids_.contains(tracked.key) || tracked.bytes() > mib) &&
        make_room(tracked.bytes())) {
        tracked_.push_back(std::move(tracked));
    }
}

void TrackedHolders::admit(CensusPass& pass, const GrownFamily& group) {
    const std::uint64_t family = group.estimate.family;
    if (std::ranges::count(tracked_, family, &Tracked::key) > 0) {
        return;
    }
    const Watchlist& watchlist = watchlists_.at(pass.request.root_set());
    const auto alone = [&](const Watchlist::GrownContainer& container) {
        return Tracked{.key = container.candidate.path,
                       .pattern = container.candidate.pattern,
                       .estimate = group.estimate,
                       .path = watchlist.map().path_to(container.candidate.node),
                       .root_set = pass.request.root_set(),
                       .members = {container.candidate},
                       .address = container.candidate.address,
                       .is_users = container.candidate.is_users,
                       .is_depth = container.candidate.is_depth,
                       .first = {{}, container.since, static_cast<std::int64_t>(container.length_then)},
                       .length = static_cast<std::int64_t>(container.length_now),
                       .changed = pass.request.time};
    };
    const auto is_sibling = [&](const Tracked& each) {
        return each.estimate.family == family &&
               std::ranges::count(group.members, each.key, [](const Watchlist::GrownContainer& container) {
                   return container.candidate.path;
               }) == 0;
    };
    if (std::ssize(group.members) + std::ranges::count_if(tracked_, is_sibling) <= few &&
        group.members.front().candidate.weight <= 1) {
        for (const Watchlist::GrownContainer& container : group.members) {
            add(alone(container));
        }
        return;
    }
    Tracked all = alone(group.members.front());
    all.key = family;
    all.members = members_of(pass.objects, all);
    all.path = common_path(watchlist.map(), group.members.front().candidate.node, all.members);
    double length = 0;
    for (const Candidate& member : all.members) {
        length += static_cast<double>(member.length) * (all.path.wildcards.empty() ? 1 : member.weight);
    }
    all.first = {{}, watchlist.walked(), std::llround(length)};
    all.length = std::max(all.length, all.first.length);
    std::erase_if(tracked_, [&](const Tracked& each) { return each.estimate.family == family; });
    add(std::move(all));
}

std::optional<TrackedHolders::Reading> TrackedHolders::read(CensusPass& pass, const Tracked& tracked) {
    Objects& objects = pass.objects;
    const auto destination = pyheap::follow(objects, pass.roots, tracked.path);
    const Type* own_type = destination ? objects.type_of(destination->object) : nullptr;
    const auto own = own_type != nullptr ? measure(objects, destination->object, *own_type) : std::nullopt;
    if (!own || tracked.is_depth != is_measured_by_depth(objects, destination->object, *own_type) ||
        (tracked.members.empty() && !tracked.path.wildcards.empty())) {
        return std::nullopt;
    }
    if (tracked.path.wildcards.empty()) {
        return Reading{*destination, static_cast<std::int64_t>(*own)};
    }
    double sum = 0;
    for (const Candidate& member : tracked.members) {
        // Of those that have moved, the one that was reached has to speak for all.
        const Type* type = member.is_replaced ? nullptr : objects.type_of(member.address);
        const auto length =
            type != nullptr && type->address == member.type ? measure(objects, member.address, *type) : own;
        sum += static_cast<double>(length.value_or(0)) * member.weight;
    }
    return Reading{*destination, std::llround(std::min(sum, 0x1p50))};
}

std::vector<std::optional<TrackedHolders::Reading>> TrackedHolders::read_all(CensusPass& pass) const {
    pass.objects.heap.forget();
    std::vector<std::optional<Reading>> readings;
    std::ranges::transform(tracked_, std::back_inserter(readings),
                           [&](const Tracked& each) { return read(pass, each); });
    return readings;
}

bool TrackedHolders::follow(CensusPass& pass) {
    const auto first_pass = read_all(pass);
    const auto second_pass = read_all(pass);
    const Time now = pass.request.clock.now();
    bool wants_blocks = false;
    for (std::size_t index = 0; index < tracked_.size(); ++index) {
        Tracked& tracked = tracked_[index];
        const auto& first = first_pass[index];
        const auto& reading = second_pass[index];
        if (!first || !reading || std::abs(reading->length - first->length) > 2 + first->length / 4) {
            continue;
        }
        tracked.address = reading->destination.object;
        const bool changed = std::exchange(tracked.length, reading->length) != reading->length;
        tracked.changed = changed ? now : tracked.changed;
        const bool was_reported = static_cast<bool>(tracked.id);
        if (tracked.length > tracked.weighed_at + tracked.weighed_at / 3) {
            pass.request.with_blocks ? weigh(pass, tracked) : void(wants_blocks = true);
        }
        if (tracked.id && (changed || !was_reported)) {
            pass.found.emplace_back(HolderLength{tracked.id, now, tracked.length});
        }
    }
    std::erase_if(tracked_, [&](const Tracked& tracked) {
        return now - tracked.changed >
               std::max<Time>(std::chrono::seconds(5), 2 * (tracked.changed - tracked.first.time));
    });
    return wants_blocks;
}

void TrackedHolders::weigh(CensusPass& pass, Tracked& tracked) {
    // It may have moved while others were weighed.
    pass.objects.heap.forget();
    const auto reading = read(pass, tracked);
    if (!reading) {
        return;
    }
    const Destination& destination = reading->destination;
    const bool many = !tracked.path.wildcards.empty();
    Holder holder = describe_holder(pass.objects, pass.roots, destination);
    holder.image = pass.image;
    holder.traits =
        (many ? StandsForMany : 0U) | (tracked.is_users || destination.root.is_users() ? 0U : BelongsToLibrary);
    holder.capacity = many ? std::nullopt : holder.capacity;
    std::vector<Address> alike{destination.object};
    for (const Candidate& member : tracked.members) {
        if (many && member.address != destination.object) {
            alike.push_back(member.address);
        }
    }
    RetainedSize retained(pass.objects, pass.request.blocks, [&, nodes = tracked.nodes()](Address object) {
        return object == destination.object ||
               (!nodes.empty() && map_of(tracked.root_set).place_of(object, nodes) == Place::Elsewhere);
    });
    if (!weigh_holder(pass.objects, retained, alike, static_cast<double>(tracked.length), holder)) {
        return;
    }
    // What is freed as it is weighed comes out too light, and must not replace an earlier weight.
    if (tracked.id) {
        pass.objects.heap.forget();
        if (const auto after = read(pass, tracked); !after || after->length < reading->length / 2) {
            return;
        }
    }
    // The collector empties the items of a cycle before their container. If the next look agrees, they are lighter.
    Bytes& known_size = item_sizes_[tracked.key];
    if (holder.item_size.count < std::exchange(known_size, holder.item_size).count / 16 * 15 && tracked.id) {
        return;
    }
    tracked.weighed_at = tracked.length;
    HolderId& id = ids_[tracked.key];
    holder.id = id = id ? id : HolderId{++pass.last_id.value};
    keeping_lines_.seek(pass, holder, destination, Bytes{holder.item_size.count * tracked.length});
    pass.found.emplace_back(std::move(holder));
    if (!std::exchange(tracked.id, id)) {
        pass.found.emplace_back(HolderLength{id, tracked.first.time, tracked.first.length});
    }
}

}  // namespace memtide::record
