#include "store/write/thinning.hpp"

#include <algorithm>
#include <bit>

namespace memtide::store {
namespace {

/// The last seconds before a kill matter most, and are never thinned.
constexpr Time untouched = std::chrono::seconds(10);
constexpr std::int64_t most_freed_per_call = 4 * mib;

}  // namespace

void Thinning::fit(Bytes budget) {
    const Bytes target = std::max(budget, actions_.size() - Bytes{most_freed_per_call});
    while (!moments_.empty() && actions_.size() > target) {
        const Bytes before = actions_.size();
        if (thin_next_cell()) {
            freed_in_sweep_ += before - actions_.size();
            continue;
        }
        if (freed_in_sweep_.count < budget.count / 8) {
            coarsen();
        }
        cursor_ = {};
        freed_in_sweep_ = {};
        return;
    }
}

void Thinning::coarsen() {
    // Raising the cap only helps while some cells are old enough to reach it.
    if (widest_cell_ < moments_.rbegin()->first / cells_per_age_) {
        widest_cell_ *= 2;
    } else {
        cells_per_age_ = std::max(1, cells_per_age_ / 2);
    }
}

bool Thinning::thin_next_cell() {
    const Time now = moments_.rbegin()->first;
    // The very first moment stays, as the start of the history.
    const auto first = moments_.lower_bound(std::max(cursor_, moments_.begin()->first + Time{1}));
    if (first == moments_.end() || now - first->first < 2 * untouched) {
        return false;
    }
    const auto by_age =
        std::bit_floor(static_cast<std::uint64_t>((now - untouched - first->first).count() / cells_per_age_));
    const Time width = std::min(widest_cell_, Time{by_age});
    cursor_ = (first->first / width + 1) * width;
    const auto last = moments_.lower_bound(cursor_);

    auto previous = std::prev(first);
    std::vector<Time> ends = survivors(first, last);
    ends.push_back(last->first);
    for (const Time end : ends) {
        const auto kept = moments_.find(end);
        if (std::next(previous) != kept) {
            actions_.merge(previous->first, end);
            moments_.erase(std::next(previous), kept);
        }
        previous = kept;
    }
    return true;
}

std::vector<Time> Thinning::survivors(Moments::iterator first, Moments::iterator last) const {
    if (keep_ == Keep::Last) {
        return {std::prev(last)->first};
    }
    const SnapshotInfo* lowest = &first->second;
    const SnapshotInfo* highest = lowest;
    const SnapshotInfo* death = nullptr;
    for (; first != last; ++first) {
        const SnapshotInfo& moment = first->second;
        lowest = moment.live < lowest->live ? &moment : lowest;
        highest = moment.live >= highest->live ? &moment : highest;
        death = moment.reason == SnapshotReason::Death ? &moment : death;
    }
    std::vector<Time> times{lowest->time, highest->time, (death != nullptr ? death : lowest)->time};
    std::ranges::sort(times);
    times.erase(std::unique(times.begin(), times.end()), times.end());
    return times;
}

}  // namespace memtide::store
