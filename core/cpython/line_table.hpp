#pragma once

#include <span>

#include "cpython/layout.hpp"

namespace memtide::cpython {

namespace detail {

using Table = std::span<const std::uint8_t>;

constexpr int line_from_increments(Table table, int line, std::int64_t offset) {
    for (std::size_t at = 0; at + 1 < table.size(); at += 2) {
        offset -= table[at];
        if (offset < 0) {
            break;
        }
        line += static_cast<std::int8_t>(table[at + 1]);
    }
    return line;
}

constexpr int line_from_ranges(Table table, int line, std::int64_t offset) {
    constexpr std::uint8_t no_line = 0x80;
    for (std::size_t at = 0; at + 1 < table.size() && offset >= 0; at += 2) {
        line += table[at + 1] == no_line ? 0 : static_cast<std::int8_t>(table[at + 1]);
        offset -= table[at];
    }
    return line;
}

/// Six bits a byte, lowest first, with the sign in the lowest bit.
constexpr int signed_varint(Table table, std::size_t at) {
    unsigned value = 0;
    for (unsigned shift = 0; at < table.size() && shift < 30; shift += 6, ++at) {
        value |= (table[at] & 0x3FU) << shift;
        if ((table[at] & 0x40U) == 0) {
            break;
        }
    }
    return (value & 1U) != 0 ? -static_cast<int>(value >> 1U) : static_cast<int>(value >> 1U);
}

constexpr int line_from_locations(Table table, int line, std::int64_t offset) {
    for (std::size_t at = 0; at < table.size() && offset >= 0; ++at) {
        // Only an entry's first byte has its top bit set: 1, a form in four bits, and a length in three.
        if (table[at] < 0x80) {
            continue;
        }
        const int form = (table[at] >> 3U) & 15;
        if (form == 11 || form == 12) {
            line += form - 10;
        } else if (form == 13 || form == 14) {
            line += signed_varint(table, at + 1);
        }
        offset -= 2 * ((table[at] & 7) + 1);
    }
    return line;
}

}  // namespace detail

/// The line of the instruction `offset` bytes into a function. One that has no line gets that of the one before.
constexpr int line_at(LineTable format, std::span<const std::uint8_t> table, int first_line, std::int64_t offset) {
    switch (format) {
        case LineTable::Increments:
            return detail::line_from_increments(table, first_line, offset);
        case LineTable::Ranges:
            return detail::line_from_ranges(table, first_line, offset);
        case LineTable::Locations:
            break;
    }
    return detail::line_from_locations(table, first_line, offset);
}

}  // namespace memtide::cpython
