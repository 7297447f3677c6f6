#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "record/messages.hpp"
#include "record/stacks/span.hpp"
#include "record/stacks/untouched_estimate.hpp"

namespace memtide::record {

/// Folds the births and deaths of blocks into snapshots and histograms.
class SnapshotBuilder {
public:
    /// What is known of an image for a snapshot of that kind.
    using ResidentSize = std::function<UntouchedEstimate::Resident(ImageId, SnapshotReason)>;

    explicit SnapshotBuilder(MessageSink& sink, ResidentSize resident = {})
        : sink_(sink), resident_(std::move(resident)) {}

    /// Call when the resident sizes may have changed.
    void begin_round() { untouched_peak_ = {}; }
    Bytes untouched_in(ImageId image) const;

    /// Events from several threads are stamped slightly out of order, so the builder's time only moves forward.
    void advance_to(Time time) { now_ = std::max(now_, time); }
    Time now() const { return now_; }

    /// `heap` is the name of an inner heap, if the block is from one.
    StackId stack_id(std::uint64_t key, Domain domain, const std::string& heap = {});

    StackId stack_id(const StackUse& use);
    void count_size(const Block& block) { add_to_histogram(block, HistogramKind::Size, block.size); }
    void count_allocation(ImageId image, const Block& block, std::uint64_t size);
    /// Keeps each image's last large request and its last refused one, for the next snapshot.
    void note_request(ImageId image, StackId stack, std::uint64_t size, bool refused);
    void count_lifetime(const Block& block);
    void add_live(ImageId image, const Block& block);
    /// Takes a snapshot first if this ends a new peak.
    void remove_live(ImageId image, const Block& block);
    Bytes live_in(ImageId image) const;
    void forget(ImageId image);

    void take_snapshot(SnapshotReason reason);
    /// Returns the time of the snapshot that shows the present.
    Time take_snapshot_if_changed();
    /// With `keeps_peak`, its highest moment gets a snapshot even if an earlier one was higher.
    void begin_span(bool keeps_peak);
    void pause_span(bool is_paused) { span_.is_paused = is_paused; }
    const Span& span() const { return span_; }
    void note_import(std::uint64_t stack_key) { import_stacks_.insert(stack_key); }
    std::uint32_t span_of_block_from(std::uint64_t stack_key) const {
        return span_.is_paused || import_stacks_.contains(stack_key) ? 0 : span_.number;
    }
    bool has_unsaved_allocations() const;
    void flush_histograms();
    void flush_requests();

private:
    StackChange& change_for(ImageId image, StackId stack);
    void fit(ImageId image, UntouchedEstimate& estimate, UntouchedEstimate::Resident resident);
    /// Returns what is live in all images, less what cannot have been touched.
    Bytes fit_all(SnapshotReason reason);
    bool is_new_peak(Bytes live, const Block& freed) const;
    void add_to_histogram(const Block& block, HistogramKind kind, std::uint64_t value);

    MessageSink& sink_;
    ResidentSize resident_;
    Time now_{};
    std::optional<Time> last_snapshot_;
    boost::unordered_flat_map<std::pair<std::uint64_t, Domain>, StackId> stack_ids_;
    boost::unordered_flat_map<std::uint64_t, StackChange> changes_;
    boost::unordered_flat_map<std::uint64_t, HistogramBucket> buckets_;
    boost::unordered_flat_map<ImageId, UntouchedEstimate, std::hash<ImageId>> live_by_image_;
    std::map<std::pair<ImageId, bool>, Request> requests_;
    Bytes live_;
    Bytes highest_snapshot_;
    Span span_;
    boost::unordered_flat_set<std::uint64_t> import_stacks_;
    /// A height that has been found to be no peak in this round.
    Bytes untouched_peak_;
};

}  // namespace memtide::record
