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

/// Folds a value into a hash. Not for hostile input: a collision only mislabels a stack.
inline std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
    __extension__ using Wide = unsigned __int128;
    const Wide product = Wide{(hash * 0x9E3779B97F4A7C15) ^ value ^ 0x2545F4914F6CDD1D} * 0xD6E8FEB86659FD93;
    return static_cast<std::uint64_t>(product >> 64U) ^ static_cast<std::uint64_t>(product);
}

inline std::uint64_t mix_bytes(std::uint64_t hash, const void* data, std::size_t size) {
    std::uintptr_t next = address_of(data);
    const std::uintptr_t end = next + size;
    for (; next + 8 <= end; next += 8) {
        hash = mix(hash, load<std::uint64_t>(next));
    }
    std::uint64_t rest = size;
    for (; next != end; ++next) {
        rest = rest << 8U | load<std::uint8_t>(next);
    }
    return mix(hash, rest);
}

}  // namespace memtide::probe
