#pragma once

#include <atomic>
#include <cstdint>

// The addresses of the live sampled blocks. No locks, so signal handlers may free and any thread may fork.
// Only the owner of a block adds or removes its address, so two threads never race for the same one.

namespace memtide::probe {

/// Counts the sampled blocks that fall on each entry. An entry that reaches 255 stays there.
constexpr std::uintptr_t filter_size = 1U << 17U;
inline constinit std::atomic<std::uint8_t> block_filter[filter_size]{};

/// Neighbouring blocks get neighbouring entries, which keeps a run of frees within a few cache lines.
[[gnu::always_inline]] inline std::atomic<std::uint8_t>& filter_entry(const void* block) {
    const auto address = reinterpret_cast<std::uintptr_t>(block);
    return block_filter[((address >> 4U) ^ (address >> 21U)) % filter_size];
}

/// The fast path of every free.
[[gnu::always_inline]] inline bool may_be_sampled(const void* block) {
    return filter_entry(block).load(std::memory_order_relaxed) != 0;
}

/// For exact mode, which keeps no addresses and reports every free.
void treat_all_blocks_as_sampled();

/// False if there is no room.
bool remember_block(const void* block);
/// False if the block was not sampled.
bool forget_block(const void* block);

std::uint64_t sampled_block_count();

}  // namespace memtide::probe
