#include "record/stacks/heap_model.hpp"

#include <cmath>

namespace memtide::record {
namespace {

/// No address space is larger. Keeps a corrupt ring from overflowing the sums.
constexpr double largest_estimate = 0x1p47;

bool is_plausible(const wire::Allocation& allocation) {
    return allocation.source <= wire::Source::Remapping && allocation.weight >= 1 && allocation.size > 0 &&
           allocation.weight * static_cast<double>(allocation.size) < largest_estimate &&
           allocation.address < std::uint64_t{1} << 60U;
}

/// A block sampled with chance p stands for 1/p blocks, and adds size² (1 - p) / p² to the variance of their sum.
Amount estimate(const wire::Allocation& allocation, double& block_fraction) {
    const auto size = static_cast<double>(allocation.size);
    const double weight = allocation.weight;
    double blocks = 0;
    block_fraction = std::modf(block_fraction + weight, &blocks);
    return {std::llround(size * weight), std::llround(blocks),
            std::llround(std::min(largest_estimate, (size / kib) * (size / kib) * weight * (weight - 1)))};
}

}  // namespace

void HeapModel::apply(ImageId image, const wire::Allocation& allocation) {
    if (!is_plausible(allocation)) {
        return;
    }
    Heap& heap = heaps_[image];
    static_assert(int(Domain::Python) == int(wire::Source::Python) &&
                  int(Domain::Shared) == int(wire::Source::SharedMapping));
    auto domain = static_cast<Domain>(allocation.source);
    if (allocation.source == wire::Source::Remapping) {
        const auto before = heap.provisional.extract(allocation.thread);
        if (!before || before.mapped().empty() || !LiveSet::is_mapping(before.mapped().front().block.domain)) {
            return;
        }
        domain = before.mapped().front().block.domain;
    }
    if (LiveSet::is_mapping(domain) && allocation.weight != 1) {
        return;
    }
    const Block block{builder_.stack_id(allocation.stack, domain), image, builder_.now(),
                      estimate(allocation, heap.block_fraction), domain};
    put(image, heap, {allocation.address, block});
    builder_.count_allocation(block, allocation.size);
}

void HeapModel::put(ImageId image, Heap& heap, const LiveSet::Piece& piece) {
    // Whatever was there has been mapped over, or freed where no hook saw it.
    if (LiveSet::is_mapping(piece.block.domain)) {
        for (const auto& old :
             heap.live.take_range(piece.address, static_cast<std::uint64_t>(piece.block.amount.bytes))) {
            drop(image, old.block);
        }
    } else if (const auto old = heap.live.take_block(piece.address)) {
        drop(image, *old);
    }
    heap.live.put(piece);
    if (piece.block.owner == image) {
        builder_.add_live(piece.block);
    }
}

void HeapModel::drop(ImageId image, const Block& block) {
    if (block.owner == image) {
        builder_.remove_live(block);
        builder_.count_lifetime(block);
    }
}

void HeapModel::apply(ImageId image, const wire::Release& release) {
    Heap& heap = heaps_[image];
    std::vector<LiveSet::Piece> taken;
    if (release.length != 0) {
        taken = heap.live.take_range(release.address, release.length);
    } else if (const auto block = heap.live.take_block(release.address)) {
        if (release.provisional_for_thread == 0) {
            return drop(image, *block);
        }
        taken.push_back({release.address, *block});
    } else {
        return;
    }
    for (const auto& piece : taken) {
        drop(image, piece.block);
    }
    if (release.provisional_for_thread != 0) {
        // Threads that have ended leave their last entry behind.
        constexpr std::size_t most_threads = 4096;
        if (heap.provisional.size() > most_threads) {
            heap.provisional.clear();
        }
        heap.provisional[release.provisional_for_thread] = std::move(taken);
    }
}

void HeapModel::apply(ImageId image, const wire::Restore& restore) {
    Heap& heap = heaps_[image];
    const auto released = heap.provisional.extract(restore.thread);
    if (released && !released.mapped().empty() && released.mapped().front().address == restore.address) {
        for (const auto& piece : released.mapped()) {
            put(image, heap, piece);
        }
    }
}

void HeapModel::apply(ImageId image, const wire::Fork& fork) {
    // A fork that failed, or whose child could not connect, is never claimed.
    constexpr std::size_t most_pending = 256;
    std::erase_if(forks_,
                  [&](const auto& entry) { return builder_.now() - entry.second.time > std::chrono::seconds(5); });
    if (forks_.size() < most_pending) {
        AddressSpace copy = heaps_[image];
        copy.ancestors.insert(image);
        forks_[fork.token] = {builder_.now(), std::move(copy)};
    }
}

void HeapModel::apply(ImageId image, const wire::Start& start) {
    auto fork = forks_.extract(start.token);
    if (fork && !heaps_.contains(image)) {
        Heap& heap = heaps_[image] = {std::move(fork.mapped().copy)};
        std::map<std::uint64_t, ImageId> adopted;
        adopt_orphans(image, heap, adopted);
    }
}

void HeapModel::end(ImageId image) {
    auto ended = heaps_.extract(image);
    if (!ended) {
        return;
    }
    if (builder_.live_in(image) > Bytes{}) {
        builder_.take_snapshot(SnapshotReason::Death);
    }
    ended.mapped().live.for_each([&](std::uint64_t /*address*/, const Block& block) {
        if (block.owner == image) {
            builder_.remove_live(block);
        }
    });
    builder_.forget(image);
    std::map<std::uint64_t, ImageId> adopted;
    for (auto& [other, heap] : heaps_) {
        adopt_orphans(other, heap, adopted);
    }
}

void HeapModel::adopt_orphans(ImageId image, Heap& heap, std::map<std::uint64_t, ImageId>& adopted) {
    const auto has_ended = [&](ImageId owner) { return !heaps_.contains(owner); };
    if (std::erase_if(heap.ancestors, has_ended) == 0) {
        return;
    }
    heap.live.for_each([&](std::uint64_t address, Block& block) {
        if (!has_ended(block.owner)) {
            return;
        }
        block.owner = adopted.try_emplace(address, image).first->second;
        if (block.owner == image) {
            builder_.add_live(block);
        } else {
            heap.ancestors.insert(block.owner);
        }
    });
}

}  // namespace memtide::record
