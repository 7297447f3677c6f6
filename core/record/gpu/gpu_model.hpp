#pragma once

#include "record/gpu/gpu_directory.hpp"
#include "record/gpu/gpu_history.hpp"
#include "record/ledger/probe_view.hpp"
#include "record/stacks/life_log.hpp"
#include "record/stacks/snapshot_builder.hpp"

namespace memtide::record {

/// Replays the events of GPUs, in order of time, into what each image has on each of them. The allocator's own totals
/// come with its events, so they stay exact where blocks were missed.
class GpuModel {
public:
    GpuModel(SnapshotBuilder& builder, MessageSink& sink, GpuDirectory& directory)
        : builder_(builder), sink_(sink), directory_(directory), history_(sink) {}

    void introduce(ImageId image, const wire::VisibleGpus& gpus, std::string_view visible);
    void apply(ImageId image, Pid pid, const wire::GpuEvent& event);
    /// Of a block or a segment on any of the image's devices.
    void release(ImageId image, std::uint64_t address);
    void end(ImageId image);

    /// Does nothing while no GPU is in use.
    void take_snapshot(SnapshotReason reason);
    void flush_lives();

    void add_blocks_of(ImageId image, std::vector<LiveBlock>& blocks) const;
    /// Nothing if the image has used no GPU.
    std::optional<GpuUse> use_of(ImageId image) const;

private:
    /// One image's on one GPU.
    struct Allocator {
        Subject subject;
        Pid pid;
        std::string name;
        GpuHeap heap;
        boost::unordered_flat_map<std::uint64_t, Block> blocks;
        /// Its own total, less the blocks that are known.
        Bytes unseen;
        Bytes reserved;
        Time reserved_since{};
        std::optional<Bytes> outside;
        Bytes highest;
        bool is_rising = false;
        /// The newest serial, and what was allocated and reserved, when its map was last posted, and when the next is
        /// due.
        std::tuple<std::uint64_t, Bytes, Bytes> mapped;
        Time next_map{};
        bool has_unposted_segment = false;
        /// Each block is a segment of its own.
        bool is_direct = false;
        /// The last, until the image has gone on.
        std::optional<GpuError> error;
        std::int64_t allocations_since_error = 0;

        Bytes allocated() const { return heap.allocated() + unseen; }
    };

    Allocator& allocator_for(ImageId image, Pid pid, int device);
    StackId stack_of(const Allocator& allocator, std::uint64_t key, std::uint64_t caller);
    void add_block(Allocator& allocator, const wire::GpuEvent& event);
    bool remove_block(Allocator& allocator, std::uint64_t address);
    void take_totals(Allocator& allocator, Bytes allocated, Bytes reserved);
    void note_top(Allocator& allocator);
    void note_error(Allocator& allocator, const wire::GpuEvent& event);
    void post_map_if_due(Allocator& allocator);
    std::vector<Sample> levels();

    SnapshotBuilder& builder_;
    MessageSink& sink_;
    GpuDirectory& directory_;
    GpuHistory history_;
    LifeLog lives_;
    std::map<ImageId, JobsGpu> visible_;
    std::map<std::pair<ImageId, int>, Allocator> allocators_;
    std::uint64_t last_serial_ = 0;
    std::int64_t errors_ = 0;
    bool has_unposted_end_ = false;
};

}  // namespace memtide::record
