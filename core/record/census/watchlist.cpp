#include "record/census/watchlist.hpp"

#include <algorithm>

namespace memtide::record {

using namespace pyheap;

using Candidate = ObjectMap::Candidate;

void Watchlist::History::add(std::uint64_t length) {
    if (of_keys && length < first) {
        *this = {length, length, since};
    }
    rises += length > highest ? 1 : 0;
    highest = std::max(highest, length);
    misses = 0;
}

void Watchlist::renew(ObjectMap map, Time now) {
    auto before = missed_;
    for (std::size_t index = 0; index < histories_.size(); ++index) {
        const Candidate& candidate = map_.candidates()[index];
        before.emplace(candidate.path, histories_[index]);
        if (candidate.is_users) {
            missed_.emplace(candidate.path, histories_[index]);
        }
    }
    map_ = std::move(map);
    walked_ = now;
    histories_.clear();
    for (const Candidate& candidate : map_.candidates()) {
        const auto known = before.find(candidate.path);
        histories_.push_back(known != before.end()
                                 ? known->second
                                 : History{candidate.length, candidate.length, now, candidate.has_only_keys});
        histories_.back().add(candidate.length);
        missed_.erase(candidate.path);
    }
    for (auto& [path, history] : missed_) {
        ++history.misses;
    }
    erase_if(missed_, [](const auto& each) { return each.second.misses > History::most_misses; });
}

void Watchlist::read_lengths(Objects& objects) {
    for (std::size_t index = 0; index < histories_.size(); ++index) {
        const Candidate& candidate = map_.candidates()[index];
        const Type* type = candidate.is_replaced ? nullptr : objects.type_of(candidate.address);
        if (type != nullptr && type->address == candidate.type) {
            histories_[index].add(measure(objects, candidate.address, *type).value_or(0));
        }
    }
}

std::vector<Watchlist::GrownContainer> Watchlist::take_grown(Time now, bool also_large_ones) {
    constexpr std::uint64_t large = 100;
    std::vector<GrownContainer> grown;
    for (std::size_t index = 0; index < histories_.size(); ++index) {
        const Candidate& candidate = map_.candidates()[index];
        History& history = histories_[index];
        // Once is chance, unless it is by much.
        const bool grows = history.rises > 1 || history.highest >= history.first + (candidate.is_replaced ? 8 : large);
        if (grows || (also_large_ones && candidate.length >= large && !candidate.is_replaced)) {
            grown.push_back({candidate, history.since, history.first, history.highest});
            history = {history.highest, history.highest, now};
        }
    }
    return grown;
}

}  // namespace memtide::record
