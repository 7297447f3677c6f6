#include "probe/sampled_blocks.hpp"

#include <span>

#include "probe/bits.hpp"
#include "wire/ring.hpp"

namespace memtide::probe {
namespace {

/// An address lives in its bucket of the first level that had room. A bucket is always searched whole, so removal
/// needs no tombstones, and the larger levels' pages stay untouched until the smaller ones overflow.
struct alignas(64) Bucket {
    std::atomic<std::uintptr_t> slots[8];
};

constexpr std::size_t level_sizes[] = {1U << 9U, 1U << 12U, 1U << 15U, 1U << 14U};
constinit Bucket buckets[level_sizes[0] + level_sizes[1] + level_sizes[2] + level_sizes[3]]{};
constinit std::atomic<std::size_t> levels_in_use{0};
constinit std::atomic<std::uint64_t> count{0};
bool all_sampled = false;

/// A plain pointer here would hide the block's leak from LeakSanitizer, and keep it from a garbage collector.
std::uintptr_t disguised(const void* block) {
    return ~address_of(block);
}

/// Replaces `before` with `after` in one of the block's slots. Returns the level plus one, or 0.
std::size_t exchange_slot(const void* block, std::size_t levels, std::uintptr_t before, std::uintptr_t after) {
    Bucket* level_start = buckets;
    for (std::size_t level = 0; level < levels; level_start += level_sizes[level++]) {
        for (auto& slot : level_start[mix(level, address_of(block)) & (level_sizes[level] - 1)].slots) {
            std::uintptr_t expected = before;
            if (slot.load(std::memory_order_relaxed) == before &&
                slot.compare_exchange_strong(expected, after, std::memory_order_relaxed)) {
                return level + 1;
            }
        }
    }
    return 0;
}

void count_block(const void* block, int change) {
    count.fetch_add(static_cast<std::uint64_t>(change), std::memory_order_relaxed);
    change_filter(block, change);
}

}  // namespace

void change_filter(const void* block, int change) {
    const auto entry = filter_entry(block);
    std::uint8_t seen = entry.load(std::memory_order_relaxed);
    while (seen != 255 && !entry.compare_exchange_weak(seen, seen + change, std::memory_order_relaxed)) {
    }
}

void treat_all_blocks_as_sampled() {
    all_sampled = true;
    for (auto& entry : block_filter) {
        std::atomic_ref{entry}.store(255, std::memory_order_relaxed);
    }
}

bool remember_block(const void* block) {
    if (all_sampled) {
        return true;
    }
    // It can still be there if it was freed by a function that has no hook.
    if (may_be_sampled(block)) {
        forget_block(block);
    }
    if (sampled_block_count() >= wire::Ring::most_sampled_blocks) {
        return false;
    }
    const std::size_t levels = exchange_slot(block, std::size(level_sizes), 0, disguised(block));
    if (levels == 0) {
        return false;
    }
    std::size_t seen = levels_in_use.load(std::memory_order_relaxed);
    while (seen < levels && !levels_in_use.compare_exchange_weak(seen, levels, std::memory_order_relaxed)) {
    }
    count_block(block, 1);
    return true;
}

bool forget_block(const void* block) {
    if (block == nullptr || all_sampled) {
        return block != nullptr;
    }
    if (exchange_slot(block, levels_in_use.load(std::memory_order_relaxed), disguised(block), 0) == 0) {
        return false;
    }
    count_block(block, -1);
    return true;
}

std::uint64_t sampled_block_count() {
    return count.load(std::memory_order_relaxed);
}

}  // namespace memtide::probe
