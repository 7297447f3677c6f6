#pragma once

#include <cstdint>
#include <cstring>

namespace memtide::probe {

constexpr std::size_t page_size = 4096;

/// Reads memory that belongs to another runtime, whatever its type and alignment.
template <class Value>
Value load(std::uintptr_t address) {
    Value value;
    std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
    return value;
}

inline std::uintptr_t address_of(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

inline bool starts_with(const char* text, const char* prefix) {
    return std::strncmp(text, prefix, std::strlen(prefix)) == 0;
}

/// 0 if there are none, or no text.
inline std::uint64_t leading_digits(const char* text) {
    std::uint64_t number = 0;
    for (; text != nullptr && *text >= '0' && *text <= '9'; ++text) {
        number = number * 10 + static_cast<std::uint64_t>(*text - '0');
    }
    return number;
}

/// The two halves of the product, laid over each other. With __int128, GCC takes them through the stack.
inline std::uint64_t folded_product(std::uint64_t first, std::uint64_t second) {
    std::uint64_t high = 0;
    asm("mulq %2" : "+a"(first), "=d"(high) : "r"(second) : "cc");
    return first ^ high;
}

/// Folds a value into a hash. Not for hostile input: a collision only mislabels a stack.
inline std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    return folded_product((hash * 0x9E3779B97F4A7C15) ^ value ^ 0x2545F4914F6CDD1D, 0xD6E8FEB86659FD93);
}

inline std::uint64_t mix_bytes(std::uint64_t hash, const void* data, std::size_t size) {
    const std::uintptr_t start = address_of(data);
    if (size < 8) {
        std::uint64_t all = size;
        for (std::size_t index = 0; index < size; ++index) {
            all = all << 8U | load<std::uint8_t>(start + index);
        }
        return mix(hash, all);
    }
    // No word waits for the one before, and the last overlaps it.
    std::uint64_t sum = mix(size, load<std::uint64_t>(start + size - 8));
    for (std::size_t offset = 0; offset + 8 < size; offset += 8) {
        sum += mix(offset, load<std::uint64_t>(start + offset));
    }
    return mix(hash, sum);
}

}  // namespace memtide::probe
