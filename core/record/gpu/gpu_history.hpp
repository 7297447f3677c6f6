#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "record/messages.hpp"

namespace memtide::record {

/// Folds the changes on all GPUs into snapshots. A step's peak lasts for microseconds, so beside each periodic snapshot
/// there is one of the highest moment since the last.
class GpuHistory {
public:
    explicit GpuHistory(MessageSink& sink) : sink_(sink) {}

    void add(ImageId image, StackId stack, const Amount& live);

    /// Whether a moment that is no record of any device would replace the highest.
    bool is_highest() const { return !top_ || (!top_->record_of && live_ > top_->live); }
    /// Makes this the highest moment. `levels` has a sample for each allocator, and `record_of` is the one that has
    /// never held as much, if any.
    void note_top(Time now, std::vector<Sample> levels, std::optional<Subject> record_of);

    /// Returns its time, which may lie just after `now`.
    Time take_snapshot(Time now, SnapshotReason reason, std::vector<Sample> levels);

private:
    using Changes = boost::unordered_flat_map<std::uint64_t, StackChange>;

    struct Top {
        Time time{};
        Bytes live;
        std::vector<Sample> levels;
        std::optional<Subject> record_of;
    };

    void fold_latest_changes();
    void post(Time time, SnapshotReason reason, std::vector<Sample> levels);

    MessageSink& sink_;
    std::optional<Top> top_;
    Changes until_top_;
    Changes since_top_;
    Bytes live_;
    Bytes posted_live_;
    Time posted_{-1};
};

}  // namespace memtide::record
