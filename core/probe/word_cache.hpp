#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace memtide::probe {

/// A direct-mapped cache from a hash to a small value. An entry is one word, so it cannot be torn and needs no lock.
/// The value displaces the hash's low bits, most of which the entry's place implies anyway.
template <unsigned IndexBits, unsigned ValueBits>
class WordCache {
public:
    std::optional<std::uint32_t> find(std::uint64_t hash) const {
        const std::uint64_t entry = entries_[hash % size].load(std::memory_order_acquire);
        return (entry ^ hash) <= value_mask ? std::optional(static_cast<std::uint32_t>(entry & value_mask))
                                            : std::nullopt;
    }

    void store(std::uint64_t hash, std::uint32_t value = 0) {
        if (value <= value_mask) {
            entries_[hash % size].store((hash & ~value_mask) | value, std::memory_order_release);
        }
    }

private:
    static constexpr std::uint64_t size = 1ULL << IndexBits;
    static constexpr std::uint64_t value_mask = (1ULL << ValueBits) - 1;

    std::atomic<std::uint64_t> entries_[size]{};
};

}  // namespace memtide::probe
