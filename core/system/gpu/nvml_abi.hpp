#pragma once

#include <cstdint>

// The part of NVML's binary interface that memtide uses. tests/system checks it against NVIDIA's header.

namespace memtide::system::nvml {

using Device = struct OpaqueDevice*;

enum Status : int {
    Success = 0,
    NotSupported = 3,
    NoPermission = 4,
    NotFound = 6,
    InsufficientSize = 7,
    DriverNotLoaded = 9,
    BlockedBySystem = 17,
    VersionMismatch = 18,
};

constexpr std::uint64_t value_not_available = ~std::uint64_t{0};
constexpr unsigned text_capacity = 96;

/// `used` includes what the driver reserves.
struct Memory {
    std::uint64_t total, free, used;
};

/// `used` matches nvidia-smi.
struct MemoryV2 {
    static constexpr std::uint32_t current_version = 0x02000028;
    std::uint32_t version = current_version;
    std::uint64_t total = 0, reserved = 0, free = 0, used = 0;
};

struct ProcessV1 {
    std::uint32_t pid;
    std::uint64_t used;
};

struct ProcessV2 {
    std::uint32_t pid;
    std::uint64_t used;
    std::uint32_t gpu_instance, compute_instance;
};

/// Percentages of time.
struct Utilisation {
    std::uint32_t gpu, memory;
};

struct ProcessUtilisation {
    std::uint32_t pid;
    std::uint64_t time;
    std::uint32_t compute, memory, encoder, decoder;
};

}  // namespace memtide::system::nvml
