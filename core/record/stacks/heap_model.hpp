#pragma once

#include <set>

#include "record/stacks/snapshot_builder.hpp"

namespace memtide::record {

/// Replays the probes' events, in order of time, into what is live in each image.
class HeapModel {
public:
    explicit HeapModel(SnapshotBuilder& builder) : builder_(builder) {}

    void apply(ImageId image, const wire::Allocation& allocation);
    void apply(ImageId image, const wire::Release& release);
    void apply(ImageId image, const wire::Restore& restore);
    void apply(ImageId image, const wire::Fork& fork);
    void apply(ImageId image, const wire::Start& start);

    /// Takes a last snapshot and drops the image's blocks. Those that a child still holds are counted there from now
    /// on.
    void end(ImageId image);

private:
    struct AddressSpace {
        LiveSet live;
        /// The other images in which some of its blocks are counted.
        std::set<ImageId> ancestors;
    };
    struct Heap : AddressSpace {
        /// By thread: what realloc or mremap has released, and may yet fail to.
        std::map<std::uint32_t, std::vector<LiveSet::Piece>> provisional;
        /// Carries the rounding of weights from one block to the next, so that block counts stay unbiased.
        double block_fraction = 0.5;
    };
    struct PendingFork {
        Time time{};
        AddressSpace copy;
    };

    void drop(ImageId image, const Block& block);
    void put(ImageId image, Heap& heap, const LiveSet::Piece& piece);
    /// Moves the count of blocks whose owner has ended to the first image that holds them.
    void adopt_orphans(ImageId image, Heap& heap, std::map<std::uint64_t, ImageId>& adopted);

    SnapshotBuilder& builder_;
    std::map<ImageId, Heap> heaps_;
    std::map<std::uint64_t, PendingFork> forks_;
};

}  // namespace memtide::record
