#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <list>

#include "record/ledger/probe_view.hpp"
#include "record/stacks/life_log.hpp"
#include "record/stacks/snapshot_builder.hpp"

namespace memtide::record {

/// Replays the probes' events, in order of time, into what is live in each image.
///
/// A block is counted in one image only. A fork copies nothing, however large the heap: the child notes how far its
/// parent had got, and what it frees of that. When an image frees a block or ends, the block passes to the first heir
/// that still has it.
class HeapModel {
public:
    explicit HeapModel(SnapshotBuilder& builder) : builder_(builder) {}

    void apply(ImageId image, const wire::Allocation& allocation);
    void apply(ImageId image, const wire::Release& release);
    void apply(ImageId image, const wire::ResizeEnd& end);
    void apply(ImageId image, const wire::Fork& fork);
    void apply(ImageId image, const wire::Start& start);
    void apply(ImageId image, const wire::Pool& pool);
    void apply(ImageId image, const wire::Refusal& refusal);
    void name_heap(ImageId image, wire::HeapId heap, std::string name);
    /// From now on the block counts for what is resident of it, if it is still live.
    void apply(const Residence& residence);

    /// Its blocks and regions.
    ProbeView view_of(ImageId image) const;

    /// Posts the births and deaths of long-lived blocks since the last call. It looks at every live block.
    void flush_lives(MessageSink& sink);

    /// Takes a last snapshot, and drops or hands on the image's blocks.
    void end(ImageId image);

private:
    /// What an image has from its ancestors.
    struct ForkAncestry {
        /// For each ancestor, the serial number of the fork.
        std::map<ImageId, std::uint64_t> forked_at;
        boost::unordered_flat_set<std::uint64_t> freed;
        /// Ends by start.
        std::map<std::uint64_t, std::uint64_t> unmapped;

        void note_release(const LiveSet::Piece& piece);
        bool includes(const LiveSet::Piece& piece) const;
    };
    using HeapNames = std::map<wire::HeapId, std::string>;
    /// What realloc or mremap has been given. Its address is free for other threads, but it counts until the call
    /// ends: a snapshot in the middle of a long copy would otherwise miss the block.
    struct Resize {
        Time began{};
        std::vector<LiveSet::Piece> pieces;
    };
    struct Heap {
        LiveSet live;
        RegionMap regions;
        ForkAncestry ancestry;
        HeapNames names{{0, ""}, {wire::arrow_heap, "Arrow"}};
        /// By thread.
        std::map<std::uint32_t, Resize> resizes;
        /// Carries the rounding of weights from one block to the next, so that block counts stay unbiased.
        double block_fraction = 0.5;
    };
    /// A parent can end before its child's first record is read.
    struct PendingFork {
        Time time{};
        ForkAncestry ancestry;
        RegionMap regions;
        HeapNames names;
    };
    /// Blocks that a parent has freed or left behind, and that the child of a pending fork may still have.
    struct BlocksOfExitedParent {
        Time time{};
        std::vector<LiveSet::Piece> pieces;
    };

    void put(ImageId image, Heap& heap, const LiveSet::Piece& piece);
    /// A mapping that an inner heap cuts blocks from counts as those blocks, and no longer for itself.
    void turn_into_pool(ImageId image, Heap& heap, std::uint64_t address);
    void drop(ImageId image, const Block& block);
    /// The same for what the job has released, which a forked child may still have.
    void give_up(ImageId image, Heap& heap, LiveSet::Piece piece);
    /// Gives up what the thread is resizing, and returns it.
    std::vector<LiveSet::Piece> end_resize(ImageId image, Heap& heap, std::uint32_t thread);
    void end_resizes_before(ImageId image, Heap& heap, Time time);
    /// False if no other image has the block, or will have it.
    bool pass_on(ImageId image, const LiveSet::Piece& piece, BlocksOfExitedParent& awaiting);
    /// False if the image does not have the block.
    bool inherit(ImageId image, Heap& heap, const LiveSet::Piece& piece);
    void forget_stale_forks();

    SnapshotBuilder& builder_;
    LifeLog lives_;
    std::map<ImageId, Heap> heaps_;
    std::map<std::uint64_t, PendingFork> forks_;
    std::list<BlocksOfExitedParent> awaiting_forks_;
    std::uint64_t last_serial_ = 0;
    /// No later block can have an heir.
    std::uint64_t serial_at_last_fork_ = 0;
};

}  // namespace memtide::record
