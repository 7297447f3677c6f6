#pragma once

#include <filesystem>
#include <random>

#include "model/units.hpp"

// A long run of a busy job, written through the real writer. docs/performance.md describes it.

namespace memtide::bench {

constexpr int process_count = 9;
constexpr int stack_count = 50'000;
constexpr int leak_line = 1'000'000;
constexpr std::int64_t leak_per_second = 80'000;
constexpr const char* leak_holder = "leak.keep:pages";

/// Each shows in one sample of the counters and in one snapshot.
constexpr int spike_line = 2'000'000;
constexpr Bytes spike_size{4 * gib};
constexpr int seconds_between_spikes = 7'001;

using Random = std::mt19937_64;

inline double uniform(Random& random) {
    return static_cast<double>(random() >> 11U) * 0x1p-53;
}

void write_run(const std::filesystem::path& path, int seconds);

}  // namespace memtide::bench
