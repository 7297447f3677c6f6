#include "record/stacks/snapshot_builder.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace memtide::record {
namespace {

std::uint64_t pack(std::int32_t high, std::int32_t low) {
    return static_cast<std::uint64_t>(high) << 32U | static_cast<std::uint32_t>(low);
}

}  // namespace

StackId SnapshotBuilder::stack_id(std::uint64_t key, Domain domain, const std::string& heap) {
    return stack_id({key, domain, heap});
}

StackId SnapshotBuilder::stack_id(const StackUse& use) {
    const std::uint64_t salt =
        (use.heap.empty() ? 0 : std::hash<std::string>()(use.heap)) + 3 * use.caller + index_of(use.gpu);
    const auto [entry, added] =
        stack_ids_.try_emplace({use.key ^ salt, use.domain}, StackId{static_cast<std::int32_t>(stack_ids_.size() + 1)});
    if (added) {
        sink_.post(use);
    }
    return entry->second;
}

StackChange& SnapshotBuilder::change_for(ImageId image, StackId stack) {
    return changes_.try_emplace(pack(image.value, stack.value), StackChange{image, stack}).first->second;
}

void SnapshotBuilder::add_to_histogram(const Block& block, HistogramKind kind, std::uint64_t value) {
    const auto bucket = static_cast<int>(std::bit_width(value));
    buckets_
        .try_emplace(pack(block.stack.value, 2 * bucket + static_cast<int>(kind)),
                     HistogramBucket{block.stack, kind, bucket})
        .first->second.blocks += block.amount.blocks;
}

void SnapshotBuilder::count_allocation(ImageId image, const Block& block, std::uint64_t size) {
    change_for(image, block.stack).allocated += block.amount;
    add_to_histogram(block, HistogramKind::Size, size);
}

void SnapshotBuilder::note_request(ImageId image, StackId stack, std::uint64_t size, bool refused) {
    constexpr std::uint64_t large = mib;
    if (refused || size >= large) {
        const auto bytes = std::min<std::uint64_t>(size, std::numeric_limits<std::int64_t>::max());
        requests_[{image, refused}] = {image, refused, now_, Bytes{static_cast<std::int64_t>(bytes)}, stack};
    }
}

void SnapshotBuilder::flush_requests() {
    for (const auto& [key, request] : std::exchange(requests_, {})) {
        sink_.post(request);
    }
}

void SnapshotBuilder::count_lifetime(const Block& block) {
    if (block.amount.blocks > 0) {
        add_to_histogram(block, HistogramKind::Lifetime, static_cast<std::uint64_t>((now_ - block.born).count()));
    }
}

void SnapshotBuilder::add_live(ImageId image, const Block& block) {
    change_for(image, block.stack).live += block.amount;
    live_by_image_[image].add(block);
    live_.count += block.amount.bytes;
    span_.add(block);
}

void SnapshotBuilder::fit(ImageId image, UntouchedEstimate& estimate, UntouchedEstimate::Resident resident) {
    estimate.fit(now_, resident, [&](StackId stack, const Amount& change) { change_for(image, stack).live += change; });
}

Bytes SnapshotBuilder::fit_all(SnapshotReason reason) {
    Bytes live = live_;
    for (auto& [image, estimate] : live_by_image_) {
        if (resident_ && !estimate.is_negligible()) {
            fit(image, estimate, resident_(image, reason));
            live -= estimate.deducted();
        }
    }
    return live;
}

bool SnapshotBuilder::is_new_peak(Bytes live, const Block& freed) const {
    // The margin keeps a steady climb to a few hundred snapshots, however high it goes. A block that is much of the
    // peak may have been partly written at the last one.
    const std::int64_t margin = freed.amount.bytes > live.count / 2 ? 0 : highest_snapshot_.count / 64;
    return (live - highest_snapshot_).count > std::max(margin, 256 * kib);
}

void SnapshotBuilder::remove_live(ImageId image, const Block& block) {
    if (is_new_peak(live_, block) && (live_ - untouched_peak_).count > untouched_peak_.count / 64) {
        if (is_new_peak(fit_all(SnapshotReason::Peak), block)) {
            take_snapshot(SnapshotReason::Peak);
        } else {
            untouched_peak_ = live_;
        }
    }
    Block negative = block;
    negative.amount = -block.amount;
    add_live(image, negative);
}

Bytes SnapshotBuilder::live_in(ImageId image) const {
    const auto found = live_by_image_.find(image);
    return found == live_by_image_.end() ? Bytes{} : found->second.counted();
}

Bytes SnapshotBuilder::untouched_in(ImageId image) const {
    const auto found = live_by_image_.find(image);
    return found == live_by_image_.end() ? Bytes{} : found->second.deducted();
}

void SnapshotBuilder::forget(ImageId image) {
    fit(image, live_by_image_[image], {});
    live_by_image_.erase(image);
}

void SnapshotBuilder::take_snapshot(SnapshotReason reason) {
    advance_to(last_snapshot_ ? *last_snapshot_ + Time{1} : Time{});
    last_snapshot_ = now_;
    highest_snapshot_ = std::max(highest_snapshot_, fit_all(reason));
    Snapshot snapshot{now_, reason};
    snapshot.changes.reserve(changes_.size());
    for (const auto& [key, change] : changes_) {
        snapshot.changes.push_back(change);
    }
    changes_.clear();
    sink_.post(std::move(snapshot));
    flush_requests();
}

Time SnapshotBuilder::take_snapshot_if_changed() {
    if (!changes_.empty() || !last_snapshot_) {
        take_snapshot(SnapshotReason::Periodic);
    }
    return *last_snapshot_;
}

void SnapshotBuilder::begin_span(bool keeps_peak) {
    span_ = {.number = span_.number + 1, .is_paused = true};
    highest_snapshot_ = keeps_peak ? Bytes{} : highest_snapshot_;
}

bool SnapshotBuilder::has_unsaved_allocations() const {
    return std::ranges::any_of(changes_, [](const auto& entry) { return entry.second.allocated != Amount{}; });
}

void SnapshotBuilder::flush_histograms() {
    Histograms histograms;
    for (const auto& [key, bucket] : buckets_) {
        histograms.push_back(bucket);
    }
    buckets_.clear();
    sink_.post(std::move(histograms));
}

}  // namespace memtide::record
