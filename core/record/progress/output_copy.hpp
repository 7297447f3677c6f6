#pragma once

#include <array>
#include <cstdint>

namespace memtide::record {

/// A piece of the job's output on its way from a relay to the recorder. Only the used part of `bytes` is sent.
struct OutputCopy {
    std::uint64_t time = 0;
    /// 0 for standard output and whatever goes to the same place, 1 for standard error.
    std::uint8_t stream = 0;
    /// The recorder had no room for the piece before.
    bool follows_gap = false;
    std::array<char, 32 * 1024> bytes{};
};

}  // namespace memtide::record
