#pragma once

#include <atomic>
#include <cstdint>

// The addresses of the live sampled blocks. No locks, so signal handlers may free and any thread may fork.
// Only the owner of a block adds or removes its address, so two threads never race for the same one.

namespace memtide::probe {

/// Counts the sampled blocks that fall on each entry. An entry that reaches 255 stays there.
/// Plain bytes, since Clang cannot initialise this many atomics as a constant.
constexpr std::uintptr_t filter_size = 1U << 20U;
inline std::uint8_t block_filter[filter_size];

/// An entry covers 512 bytes and a cache line 32 KiB, so that the filter leaves the cache to the job. The higher bits
/// keep apart the threads' arenas, which are aligned alike.
[[gnu::always_inline]] inline std::atomic_ref<std::uint8_t> filter_entry(const void* block) {
    const auto address = reinterpret_cast<std::uintptr_t>(block);
    return std::atomic_ref{block_filter[((address >> 9U) ^ (address >> 14U)) % filter_size]};
}

/// The fast path of every free.
[[gnu::always_inline]] inline bool may_be_sampled(const void* block) {
    return filter_entry(block).load(std::memory_order_relaxed) != 0;
}

/// Adds 1 or -1, for a block whose free has to leave the fast path.
void change_filter(const void* block, int change);

/// For exact mode, which keeps no addresses and reports every free.
void treat_all_blocks_as_sampled();

/// False if there is no room.
bool remember_block(const void* block);
/// False if the block was not sampled.
bool forget_block(const void* block);

std::uint64_t sampled_block_count();

}  // namespace memtide::probe
