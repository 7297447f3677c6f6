#include "record/gpu/gpu_history.hpp"

namespace memtide::record {

void GpuHistory::add(ImageId image, StackId stack, const Amount& live) {
    StackChange& change =
        since_top_.try_emplace(index_of(image) << 32U | index_of(stack), StackChange{image, stack}).first->second;
    change.live += live;
    change.allocated += live.bytes > 0 ? live : Amount{};
    live_.count += live.bytes;
}

void GpuHistory::fold_latest_changes() {
    for (const auto& [key, latest] : since_top_) {
        StackChange& change = until_top_.try_emplace(key, StackChange{latest.image, latest.stack}).first->second;
        change.live += latest.live;
        change.allocated += latest.allocated;
    }
    // Clearing would keep its size, and the next fold would go through all of that for a few entries.
    since_top_ = {};
}

void GpuHistory::note_top(Time now, std::vector<Sample> levels, std::optional<Subject> record_of) {
    if (top_ && top_->record_of && top_->record_of != record_of) {
        post(top_->time, SnapshotReason::Peak, std::move(top_->levels));
    }
    fold_latest_changes();
    top_ = {now, live_, std::move(levels), record_of};
}

Time GpuHistory::take_snapshot(Time now, SnapshotReason reason, std::vector<Sample> levels) {
    const Bytes ends = std::max(live_, posted_live_);
    if (top_ && (top_->record_of || top_->live.count > ends.count + ends.count / 16)) {
        post(top_->time, SnapshotReason::Peak, std::move(top_->levels));
    }
    top_.reset();
    fold_latest_changes();
    post(now, reason, std::move(levels));
    posted_live_ = live_;
    return posted_;
}

void GpuHistory::post(Time time, SnapshotReason reason, std::vector<Sample> levels) {
    posted_ = std::max(time, posted_ + Time{1});
    Snapshot snapshot{.time = posted_, .reason = reason, .on_gpus = true};
    for (const auto& [key, change] : until_top_) {
        snapshot.changes.push_back(change);
    }
    until_top_.clear();
    sink_.post(std::move(snapshot));
    for (Sample& sample : levels) {
        sample.time = posted_;
        sink_.post(sample);
    }
}

}  // namespace memtide::record
