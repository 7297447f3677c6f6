#pragma once

#include <cmath>

#include "model/stack.hpp"
#include "record/ledger/region_map.hpp"
#include "system/proc/address_space.hpp"
#include "wire/ring.hpp"

namespace memtide::record {

struct LiveBlock {
    AddressRange range;
    /// How many blocks it stands for.
    float weight = 1;
    Domain domain = Domain::Heap;
    Time born{};
    std::uint64_t serial = 0;
    /// A provisional id.
    StackId stack;
    /// What it counts for, with its weight. Nothing if that has yet to be measured.
    std::optional<Bytes> counted;
    wire::HeapId heap = 0;
};

/// What an image's tensors hold on all its GPUs, now and at most.
struct GpuUse {
    Bytes allocated;
    Bytes highest;
};

/// The release of a block that the recorder has had watched.
struct WatchedRelease {
    std::uint64_t watch = 0;
    Time watched_since{};
    /// A provisional id.
    StackId stack;
    bool is_resize = false;
};
using Watches = std::array<std::uint64_t, wire::Ring::most_watches>;

/// What the probe has told of one image, copied at one moment for a survey.
struct ProbeView {
    /// Without those that it inherited and that are still counted in an ancestor.
    std::vector<LiveBlock> blocks;
    /// Pools and mappings, inherited ones too.
    RegionMap regions;
    /// The part of its ring that has been touched.
    Bytes ring;
    /// False if the program brings a malloc that the probe cannot see into.
    bool sees_malloc = true;
    /// Its blocks from malloc are glibc's chunks.
    bool has_glibc_malloc = true;
};

/// How much of a block turned out to be in memory.
struct Residence {
    ImageId image;
    LiveBlock block;
    Bytes resident;
    /// It has been freed where no hook saw it.
    bool is_freed = false;

    Bytes counted() const { return {std::llround(static_cast<double>(resident.count) * block.weight)}; }
};

}  // namespace memtide::record
