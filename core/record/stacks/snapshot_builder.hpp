#pragma once

#include "record/messages.hpp"
#include "record/stacks/live_set.hpp"

namespace memtide::record {

/// Folds the births and deaths of blocks into snapshots and histograms.
class SnapshotBuilder {
public:
    explicit SnapshotBuilder(MessageSink& sink) : sink_(sink) {}

    /// Events from several threads are stamped slightly out of order, so the builder's time only moves forward.
    void advance_to(Time time) { now_ = std::max(now_, time); }
    Time now() const { return now_; }

    StackId stack_id(std::uint64_t key, Domain domain);

    void count_allocation(ImageId image, const Block& block, std::uint64_t size);
    /// Keeps each image's last large request and its last refused one, for the next snapshot.
    void note_request(ImageId image, StackId stack, std::uint64_t size, bool refused);
    void count_lifetime(const Block& block);
    void add_live(ImageId image, const Block& block);
    /// Takes a snapshot first if this ends a new peak.
    void remove_live(ImageId image, const Block& block);
    Bytes live_in(ImageId image) const;
    void forget(ImageId image) { live_by_image_.erase(image); }

    void take_snapshot(SnapshotReason reason);
    bool has_unsaved_allocations() const;
    void flush_histograms();
    void flush_requests();

private:
    StackChange& change_for(ImageId image, const Block& block);
    void add_to_histogram(const Block& block, HistogramKind kind, std::uint64_t value);

    MessageSink& sink_;
    Time now_{};
    std::optional<Time> last_snapshot_;
    boost::unordered_flat_map<std::pair<std::uint64_t, Domain>, StackId> stack_ids_;
    boost::unordered_flat_map<std::uint64_t, StackChange> changes_;
    boost::unordered_flat_map<std::uint64_t, HistogramBucket> buckets_;
    boost::unordered_flat_map<ImageId, Bytes, std::hash<ImageId>> live_by_image_;
    std::map<std::pair<ImageId, bool>, Request> requests_;
    Bytes live_;
    Bytes highest_snapshot_;
};

}  // namespace memtide::record
