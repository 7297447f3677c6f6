#include "record/stacks/heap_model.hpp"

#include <algorithm>
#include <cmath>

namespace memtide::record {
namespace {

/// No address space is larger. Keeps a corrupt ring from overflowing the sums.
constexpr double largest_estimate = 0x1p47;

bool is_plausible(const wire::Allocation& allocation) {
    return allocation.source <= wire::Source::Reservation && allocation.weight >= 1 && allocation.size > 0 &&
           allocation.weight * static_cast<double>(allocation.size) < largest_estimate &&
           allocation.address < std::uint64_t{1} << 60U;
}

/// A block sampled with chance p stands for 1/p blocks, and adds size² (1 - p) / p² to the variance of their sum.
std::int64_t variance_of(double size, double weight) {
    return std::llround(std::min(largest_estimate, (size / kib) * (size / kib) * weight * (weight - 1)));
}

Amount estimate(const wire::Allocation& allocation, double& block_fraction) {
    const auto size = static_cast<double>(allocation.size);
    const double weight = allocation.weight;
    double blocks = 0;
    block_fraction = std::modf(block_fraction + weight, &blocks);
    return {std::llround(size * weight), std::llround(blocks), variance_of(size, weight)};
}

bool is_being_filled(const Residence& residence, Time now) {
    constexpr double slowest_filling = 256 * mib;
    const auto size = static_cast<std::int64_t>(residence.block.range.length());
    const std::int64_t resident = residence.resident.count;
    // A large block takes longer on a busy machine. Meanwhile the process's own size bounds it.
    const double patience = size >= 16 * mib && resident > size / 16 ? 2 : 0.5;
    return residence.block.domain != Domain::Shared && size >= 4 * mib && resident > 64 * kib && resident < size &&
           to_seconds(now - residence.block.born) < patience + static_cast<double>(resident) / slowest_filling;
}

}  // namespace

void HeapModel::apply(ImageId image, const wire::Allocation& allocation) {
    if (!is_plausible(allocation)) {
        return;
    }
    Heap& heap = heaps_[image];
    static_assert(int(Domain::Python) == int(wire::Source::Python) &&
                  int(Domain::Shared) == int(wire::Source::SharedMapping));
    const bool reserves = allocation.source == wire::Source::Reservation;
    auto domain = reserves ? Domain::Mapping : static_cast<Domain>(allocation.source);
    const std::vector<LiveSet::Piece> replaced = end_resize(image, heap, allocation.thread);
    if (allocation.source == wire::Source::Remapping) {
        if (replaced.empty() || !LiveSet::is_mapping(replaced.front().block.domain)) {
            return;
        }
        domain = replaced.front().block.domain;
    }
    const wire::HeapId inner_heap = wire::heap_of(allocation.address);
    if (LiveSet::is_mapping(domain) && (allocation.weight != 1 || inner_heap != 0)) {
        return;
    }
    if (inner_heap != 0) {
        turn_into_pool(image, heap, wire::address_in(allocation.address));
    }
    const std::string& heap_name = heap.names.try_emplace(inner_heap, "unnamed").first->second;
    Block block{.stack = builder_.stack_id(allocation.stack, domain, heap_name),
                .maker = image,
                .serial = ++last_serial_,
                .born = builder_.now(),
                .amount = estimate(allocation, heap.block_fraction),
                .size = allocation.size,
                .weight = static_cast<float>(allocation.weight),
                .domain = domain,
                .span = builder_.span_of_block_from(allocation.stack),
                // A smaller block shares its pages with others, or with its own header.
                .unmeasured = allocation.size >= system::page_size};
    block.amount.bytes = reserves ? 0 : block.amount.bytes;
    put(image, heap, {allocation.address, block});
    if (!reserves) {
        builder_.note_request(image, block.stack, allocation.size, false);
    }
    builder_.count_allocation(image, block, allocation.size);
}

void HeapModel::put(ImageId image, Heap& heap, const LiveSet::Piece& piece) {
    // Whatever was there has been mapped over, or freed where no hook saw it.
    if (LiveSet::is_mapping(piece.block.domain)) {
        for (const auto& old : heap.live.take_range(piece.address, piece.block.size)) {
            drop(image, old.block);
        }
        heap.regions.assign({piece.address, piece.address + piece.block.size}, Region::Mapping);
    } else if (const auto old = heap.live.take_block(piece.address)) {
        drop(image, *old);
    }
    LiveSet::Piece fresh = piece;
    fresh.block.life_is_stored = false;
    heap.live.put(fresh);
    builder_.add_live(image, piece.block);
}

void HeapModel::turn_into_pool(ImageId image, Heap& heap, std::uint64_t address) {
    if (heap.regions.at(address) != Region::Mapping) {
        return;
    }
    auto mapping = heap.live.mapping_at(address);
    for (const auto& [ancestor, serial] : heap.ancestry.forked_at) {
        mapping = mapping || !heaps_.contains(ancestor) ? mapping : heaps_[ancestor].live.mapping_at(address);
    }
    if (mapping && mapping->block.domain == Domain::Mapping) {
        for (const auto& piece : heap.live.take_range(mapping->address, mapping->block.size)) {
            drop(image, piece.block);
        }
        heap.ancestry.note_release(*mapping);
        heap.regions.assign({mapping->address, mapping->address + mapping->block.size}, Region::InnerHeap);
    }
}

void HeapModel::drop(ImageId image, const Block& block) {
    builder_.remove_live(image, block);
    builder_.count_lifetime(block);
    lives_.note_death(image, block, builder_.now());
}

void HeapModel::give_up(ImageId image, Heap& heap, LiveSet::Piece piece) {
    if (piece.block.serial > serial_at_last_fork_) {
        return drop(image, piece.block);
    }
    builder_.remove_live(image, piece.block);
    if (piece.block.maker == image) {
        piece.block.freed_by_maker_at = last_serial_;
    } else {
        heap.ancestry.note_release(piece);
    }
    BlocksOfExitedParent awaiting{builder_.now()};
    if (!pass_on(image, piece, awaiting)) {
        builder_.count_lifetime(piece.block);
        lives_.note_death(image, piece.block, builder_.now());
    } else if (!awaiting.pieces.empty()) {
        awaiting_forks_.push_back(std::move(awaiting));
    }
}

bool HeapModel::pass_on(ImageId image, const LiveSet::Piece& piece, BlocksOfExitedParent& awaiting) {
    const auto inherits = [&](auto& heir) { return heir.first != image && inherit(heir.first, heir.second, piece); };
    const auto will_inherit = [&](const auto& fork) { return fork.second.ancestry.includes(piece); };
    if (std::ranges::any_of(heaps_, inherits)) {
        return true;
    }
    if (std::ranges::none_of(forks_, will_inherit)) {
        return false;
    }
    awaiting.pieces.push_back(piece);
    return true;
}

void HeapModel::apply(ImageId image, const wire::Release& release) {
    Heap& heap = heaps_[image];
    const bool has_ancestors = !heap.ancestry.forked_at.empty();
    std::vector<LiveSet::Piece> taken;
    if (release.length != 0) {
        taken = heap.live.take_range(release.address, release.length);
        heap.regions.erase({release.address, release.address + release.length});
        if (has_ancestors && taken.empty()) {
            heap.ancestry.note_release({release.address, {.size = release.length, .domain = Domain::Mapping}});
        }
    } else if (const auto block = heap.live.take_block(release.address)) {
        if (release.provisional_for_thread == 0) {
            return give_up(image, heap, {release.address, *block});
        }
        taken.push_back({release.address, *block});
    } else {
        if (has_ancestors) {
            heap.ancestry.freed.insert(release.address);
        }
        return;
    }
    if (release.provisional_for_thread != 0) {
        end_resize(image, heap, release.provisional_for_thread);
        heap.resizes[release.provisional_for_thread] = {builder_.now(), std::move(taken)};
        return;
    }
    for (const auto& piece : taken) {
        give_up(image, heap, piece);
    }
}

void HeapModel::apply(ImageId image, const wire::ResizeEnd& end) {
    Heap& heap = heaps_[image];
    const std::vector<LiveSet::Piece> released = end_resize(image, heap, end.thread);
    if (!released.empty() && released.front().address == end.kept_address) {
        for (const auto& piece : released) {
            put(image, heap, piece);
        }
    }
}

std::vector<LiveSet::Piece> HeapModel::end_resize(ImageId image, Heap& heap, std::uint32_t thread) {
    auto resize = heap.resizes.extract(thread);
    if (!resize) {
        return {};
    }
    for (const auto& piece : resize.mapped().pieces) {
        give_up(image, heap, piece);
    }
    return std::move(resize.mapped().pieces);
}

void HeapModel::end_resizes_before(ImageId image, Heap& heap, Time time) {
    for (auto next = heap.resizes.begin(); next != heap.resizes.end();) {
        if (const auto& [thread, resize] = *next++; resize.began < time) {
            end_resize(image, heap, thread);
        }
    }
}

void HeapModel::apply(ImageId image, const wire::Fork& fork) {
    constexpr std::size_t most_pending = 256;
    forget_stale_forks();
    if (forks_.size() < most_pending) {
        ForkAncestry ancestry = heaps_[image].ancestry;
        ancestry.forked_at[image] = serial_at_last_fork_ = ++last_serial_;
        forks_[fork.token] = {builder_.now(), std::move(ancestry), heaps_[image].regions, heaps_[image].names};
    }
}

void HeapModel::apply(ImageId image, const wire::Start& start) {
    if (auto fork = forks_.extract(start.token)) {
        Heap& heap = heaps_[image];
        heap.ancestry = std::move(fork.mapped().ancestry);
        heap.regions = std::move(fork.mapped().regions);
        heap.names = std::move(fork.mapped().names);
        for (BlocksOfExitedParent& awaiting : awaiting_forks_) {
            std::erase_if(awaiting.pieces, [&](const LiveSet::Piece& piece) { return inherit(image, heap, piece); });
        }
    }
    forget_stale_forks();
}

void HeapModel::apply(ImageId image, const wire::Pool& pool) {
    heaps_[image].regions.assign({pool.address, pool.address + pool.length},
                                 pool.owner == wire::Pool::Owner::Python      ? Region::PythonArena
                                 : pool.owner == wire::Pool::Owner::InnerHeap ? Region::InnerHeap
                                                                              : Region::Heap);
}

void HeapModel::name_heap(ImageId image, wire::HeapId heap, std::string name) {
    if (heap > wire::arrow_heap && !name.empty()) {
        heaps_[image].names[heap] = std::move(name);
    }
}

void HeapModel::apply(ImageId image, const wire::Refusal& refusal) {
    builder_.note_request(image, builder_.stack_id(refusal.stack, Domain::Heap), refusal.size, true);
}

void HeapModel::apply(const Residence& residence) {
    const auto heap = heaps_.find(residence.image);
    const LiveBlock& seen = residence.block;
    const std::uint64_t key = wire::key_in_heap(seen.heap, seen.range.start);
    Block* block = heap != heaps_.end() ? heap->second.live.find(key, seen.domain) : nullptr;
    if (block == nullptr || block->serial != seen.serial || block->size != seen.range.length()) {
        return;
    }
    if (residence.is_freed) {
        return give_up(residence.image, heap->second, {key, *heap->second.live.take_block(key)});
    }
    // A survey that catches a large block as it is being filled would leave it too small until the next one. A
    // reservation starts from nothing, so it can only gain.
    if (block->unmeasured && residence.counted().count < block->amount.bytes &&
        is_being_filled(residence, builder_.now())) {
        return;
    }
    Block before = *block;
    before.amount = -before.amount;
    block->amount.bytes = residence.counted().count;
    block->amount.variance = variance_of(static_cast<double>(residence.resident.count), block->weight);
    block->unmeasured = false;
    block->life_is_stored =
        block->life_is_stored && std::abs(block->amount.bytes + before.amount.bytes) <= block->amount.bytes / 64;
    builder_.add_live(residence.image, before);
    builder_.add_live(residence.image, *block);
}

ProbeView HeapModel::view_of(ImageId image) const {
    ProbeView view;
    if (const auto heap = heaps_.find(image); heap != heaps_.end()) {
        view.regions = heap->second.regions;
        heap->second.live.for_each([&](const LiveSet::Piece& piece) {
            const Block& block = piece.block;
            const std::uint64_t address = wire::address_in(piece.address);
            view.blocks.push_back({{address, address + block.size},
                                   block.weight,
                                   block.domain,
                                   block.born,
                                   block.serial,
                                   block.stack,
                                   block.unmeasured ? std::nullopt : std::optional(Bytes{block.amount.bytes}),
                                   wire::heap_of(piece.address)});
        });
    }
    return view;
}

void HeapModel::flush_lives(MessageSink& sink) {
    // The end of a resize is lost if it finds the ring full.
    constexpr std::chrono::seconds longest_resize{30};
    for (auto& entry : heaps_) {
        end_resizes_before(entry.first, entry.second, builder_.now() - longest_resize);
        entry.second.live.change_each([&](Block& block) { lives_.note_alive(entry.first, block, builder_.now()); });
    }
    if (BlockLives lives = lives_.take(); !lives.empty()) {
        sink.post(std::move(lives));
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
    end_resizes_before(image, ended.mapped(), Time::max());
    forget_stale_forks();
    BlocksOfExitedParent awaiting{builder_.now()};
    ended.mapped().live.for_each([&](const LiveSet::Piece& piece) {
        builder_.remove_live(image, piece.block);
        if (!pass_on(image, piece, awaiting)) {
            lives_.note_death(image, piece.block, builder_.now());
        }
    });
    builder_.forget(image);
    if (!awaiting.pieces.empty()) {
        awaiting_forks_.push_back(std::move(awaiting));
    }
}

bool HeapModel::inherit(ImageId image, Heap& heap, const LiveSet::Piece& piece) {
    if (!heap.ancestry.includes(piece) || heap.live.overlaps(piece)) {
        return false;
    }
    put(image, heap, piece);
    return true;
}

void HeapModel::forget_stale_forks() {
    // A fork that failed, or whose child could not connect, is never claimed.
    const Time oldest = builder_.now() - std::chrono::seconds(5);
    std::erase_if(forks_, [&](const auto& fork) { return fork.second.time < oldest; });
    std::erase_if(awaiting_forks_,
                  [&](const BlocksOfExitedParent& awaiting) { return forks_.empty() || awaiting.time < oldest; });
}

void HeapModel::ForkAncestry::note_release(const LiveSet::Piece& piece) {
    if (LiveSet::is_mapping(piece.block.domain)) {
        std::uint64_t& end = unmapped[piece.address];
        end = std::max(end, piece.address + piece.block.size);
    } else {
        freed.insert(piece.address);
    }
}

bool HeapModel::ForkAncestry::includes(const LiveSet::Piece& piece) const {
    const auto ancestor = forked_at.find(piece.block.maker);
    if (ancestor == forked_at.end() || piece.block.serial > ancestor->second ||
        piece.block.freed_by_maker_at < ancestor->second) {
        return false;
    }
    if (!LiveSet::is_mapping(piece.block.domain)) {
        return !freed.contains(piece.address);
    }
    const auto beyond = unmapped.lower_bound(piece.address + piece.block.size);
    return std::none_of(unmapped.begin(), beyond, [&](const auto& range) { return range.second > piece.address; });
}

}  // namespace memtide::record
