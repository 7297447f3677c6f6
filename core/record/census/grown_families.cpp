#include "record/census/grown_families.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "pyheap/contents.hpp"
#include "pyheap/retained_size.hpp"

namespace memtide::record {

using namespace pyheap;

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

ItemEstimate estimate_items(Objects& objects, const ObjectMap::Candidate& candidate) {
    constexpr int few_objects = 40;
    // What graphs and extensions keep cannot be seen, and is seldom small.
    constexpr double unseen = 64 * kib;
    const Type* type = objects.type_of(candidate.address);
    if (type == nullptr || !type->is_container()) {
        return {candidate.pattern, type != nullptr && !type->is_buffer() && candidate.length < 100'000 ? unseen : 1};
    }
    RetainedSize retained(objects, {}, [&](Address object) { return object == candidate.address; }, few_objects);
    for (const Reference& item : ends_of(objects, candidate.address, *type)) {
        retained.add(item.target, !item.is_key());
    }
    Holder holder;
    retained.describe(1, holder);
    std::size_t family = candidate.pattern;
    boost::hash_combine(family, holder.item_type);
    return {holder.item_type.empty() ? 0 : family,
            8 + static_cast<double>(holder.item_size.count) + (holder.native_type.empty() ? 0 : unseen)};
}

std::vector<GrownFamily> group_by_family(Objects& objects, std::span<const Watchlist::GrownContainer> grown) {
    constexpr std::size_t most_containers = 2000;
    std::map<std::uint64_t, GrownFamily> families;
    for (const Watchlist::GrownContainer& container : grown.first(std::min(grown.size(), most_containers))) {
        ItemEstimate estimate = estimate_items(objects, container.candidate);
        estimate.family = estimate.family != 0 ? estimate.family : container.candidate.pattern;
        GrownFamily& group = families.try_emplace(estimate.family, GrownFamily{estimate}).first->second;
        group.members.push_back(container);
        group.bytes += estimate.item_bytes * static_cast<double>(container.length_now) * container.candidate.weight;
    }
    std::vector<GrownFamily> groups;
    for (auto& [family, group] : families) {
        groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(groups, std::greater{}, &GrownFamily::bytes);
    return groups;
}

}  // namespace memtide::record
