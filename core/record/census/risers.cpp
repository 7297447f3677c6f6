#include "record/census/risers.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

#include "record/census/weighing.hpp"

namespace memtide::record {
namespace {

/// Up to so many are better told by name.
constexpr std::size_t few = 8;
constexpr std::size_t most_risers = 2000;

struct Glance {
    double item_bytes = 1;
    std::string item_type;
};

Glance glance_at(Objects& objects, const ObjectMap::Candidate& candidate) {
    constexpr int few_objects = 40;
    // What graphs and extensions keep cannot be seen, and is seldom small.
    constexpr double unseen = 64 * kib;
    const Type* type = objects.type_of(candidate.address);
    if (type == nullptr || !type->is_container()) {
        return {type != nullptr && !type->is_buffer() && candidate.length < 100'000 ? unseen : 1};
    }
    const References items = items_of(objects, candidate.address, *type, 2);
    Weighing weighing(objects, {}, [&](Address object) { return object == candidate.address; }, few_objects);
    for (const Reference& item : items) {
        weighing.add(item.target, item.label.form != Label::Form::Key);
    }
    Holder holder;
    weighing.describe(1, holder);
    return {8 + static_cast<double>(holder.item_size.count) + (holder.native_type.empty() ? 0 : unseen),
            holder.item_type};
}

}  // namespace

std::vector<RiserGroup> group_risers(Objects& objects, std::span<const Watchlist::Riser> risers) {
    std::map<std::uint64_t, std::vector<RiserGroup>> families;
    for (const Watchlist::Riser& riser : risers.first(std::min(risers.size(), most_risers))) {
        const Glance glance = glance_at(objects, riser.candidate);
        std::size_t family = riser.candidate.pattern;
        boost::hash_combine(family, glance.item_type);
        families[family].push_back(
            {riser.candidate.path,
             family,
             {riser},
             glance.item_bytes,
             glance.item_bytes * static_cast<double>(riser.length_now) * riser.candidate.weight});
    }
    std::vector<RiserGroup> groups;
    for (auto& [family, singles] : families) {
        if (singles.size() <= few && singles.front().members.front().candidate.weight <= 1) {
            std::ranges::move(singles, std::back_inserter(groups));
            continue;
        }
        RiserGroup& merged = groups.emplace_back(RiserGroup{family, family, {}, singles.front().item_bytes});
        for (const RiserGroup& single : singles) {
            merged.members.push_back(single.members.front());
            merged.bytes += single.bytes;
        }
    }
    std::ranges::stable_sort(groups, std::greater{}, &RiserGroup::bytes);
    return groups;
}

}  // namespace memtide::record
