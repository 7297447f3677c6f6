#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace memtide::probe {

/// A two-way cache from a hash to a small value. An entry is one word, so it cannot be torn and needs no lock.
/// The value displaces the hash's low bits, most of which the entry's place implies anyway.
template <unsigned IndexBits, unsigned ValueBits>
class WordCache {
public:
    std::optional<std::uint64_t> find(std::uint64_t hash) const {
        for (const auto& way : sets_[hash % set_count]) {
            if (const std::uint64_t entry = way.load(std::memory_order_acquire); (entry ^ hash) <= value_mask) {
                return entry & value_mask;
            }
        }
        return std::nullopt;
    }

    void store(std::uint64_t hash, std::uint64_t value = 0) {
        if (value <= value_mask) {
            auto& [newer, older] = sets_[hash % set_count];
            older.store(newer.exchange((hash & ~value_mask) | value, std::memory_order_acq_rel),
                        std::memory_order_release);
        }
    }

    /// Stands in for a hash of a number that is evenly spread already. It loses the number's highest bits.
    static constexpr std::uint64_t unhashed(std::uint64_t number) {
        static_assert(ValueBits >= IndexBits);
        return (number / set_count) << ValueBits | number % set_count;
    }

private:
    static constexpr std::uint64_t set_count = 1ULL << (IndexBits - 1);
    static constexpr std::uint64_t value_mask = (1ULL << ValueBits) - 1;

    std::atomic<std::uint64_t> sets_[set_count][2]{};
};

}  // namespace memtide::probe
