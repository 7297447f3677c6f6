#include "record/census/risers.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "record/census/contents.hpp"
#include "record/census/weighing.hpp"

namespace memtide::record {
namespace {

/// The first and the last item that is not None, of those that are near its ends or among a few between.
References ends_of(Objects& objects, Address container, const Type& type) {
    // Each element of a set costs a read, and only one can be None.
    References items = contents_of(objects, container, type, type.kind == Kind::Set ? 2 : 32);
    std::erase_if(items, [&](const Reference& each) { return objects.is_none(each.target); });
    const std::ptrdiff_t per_item = !items.empty() && items.front().is_key() ? 2 : 1;
    if (std::ssize(items) > 2 * per_item) {
        items.erase(items.begin() + per_item, items.end() - per_item);
    }
    return items;
}

}  // namespace

Glance glance_at(Objects& objects, const ObjectMap::Candidate& candidate) {
    constexpr int few_objects = 40;
    // What graphs and extensions keep cannot be seen, and is seldom small.
    constexpr double unseen = 64 * kib;
    const Type* type = objects.type_of(candidate.address);
    if (type == nullptr || !type->is_container()) {
        return {candidate.pattern, type != nullptr && !type->is_buffer() && candidate.length < 100'000 ? unseen : 1};
    }
    Weighing weighing(objects, {}, [&](Address object) { return object == candidate.address; }, few_objects);
    for (const Reference& item : ends_of(objects, candidate.address, *type)) {
        weighing.add(item.target, !item.is_key());
    }
    Holder holder;
    weighing.describe(1, holder);
    std::size_t family = candidate.pattern;
    boost::hash_combine(family, holder.item_type);
    return {holder.item_type.empty() ? 0 : family,
            8 + static_cast<double>(holder.item_size.count) + (holder.native_type.empty() ? 0 : unseen)};
}

std::vector<RiserGroup> group_risers(Objects& objects, std::span<const Watchlist::Riser> risers) {
    constexpr std::size_t most_risers = 2000;
    std::map<std::uint64_t, RiserGroup> families;
    for (const Watchlist::Riser& riser : risers.first(std::min(risers.size(), most_risers))) {
        Glance glance = glance_at(objects, riser.candidate);
        glance.family = glance.family != 0 ? glance.family : riser.candidate.pattern;
        RiserGroup& group = families.try_emplace(glance.family, RiserGroup{glance}).first->second;
        group.members.push_back(riser);
        group.bytes += glance.item_bytes * static_cast<double>(riser.length_now) * riser.candidate.weight;
    }
    std::vector<RiserGroup> groups;
    for (auto& [family, group] : families) {
        groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(groups, std::greater{}, &RiserGroup::bytes);
    return groups;
}

}  // namespace memtide::record
